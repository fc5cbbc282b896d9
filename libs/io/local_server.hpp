// An HTTP server for one user's browser, on the same machine.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace io {

struct HttpRequest {
  bool is_post;  ///< Otherwise it is a GET.
  std::string path;
};

struct HttpResponse {
  unsigned status;
  std::string type, body;
};

/// Listens on the loopback address only. Every request must have the query of url(), with its
/// random token, since other users of the machine can connect too. Its Host must be the loopback's,
/// so that no web page can reach it through a name of its own.
class LocalServer {
 public:
  /// It is called on the server's one thread. What it throws becomes an error 500.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  /// With port 0 the system picks one. Throws if it cannot listen.
  LocalServer(std::uint16_t port, Handler handler);
  ~LocalServer();

  std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace io
