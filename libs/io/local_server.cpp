#include "io/local_server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

namespace io {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Tcp = boost::asio::ip::tcp;

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a token");
  std::string token;
  boost::algorithm::hex_lower(bytes, std::back_inserter(token));
  return token;
}

/// Its time does not tell where two texts of one length differ.
bool is_same_secret(const std::string& given, const std::string& secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size() && i < secret.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i]);
  return difference == 0;
}

/// Programs that this process starts must not keep a socket open.
void close_on_exec(int socket) { ::fcntl(socket, F_SETFD, FD_CLOEXEC); }

struct Site {
  std::string query;
  LocalServer::Handler handler;

  HttpResponse answer(const http::request<http::empty_body>& request) const try {
    // The port is not compared, since a tunnel of SSH may have another.
    const std::string host(request[http::field::host]), target(request.target());
    const std::string name = host.substr(0, host.find(':'));
    const std::size_t end_of_path = std::min(target.find('?'), target.size());
    if ((name != "127.0.0.1" && name != "localhost") ||
        !is_same_secret(target.substr(end_of_path), query))
      return {403, "text/plain", "Use the address that dvrprof has printed, with its token.\n"};
    if (request.method() != http::verb::get && request.method() != http::verb::post)
      return {405, "text/plain", "Only GET and POST are allowed.\n"};
    return handler({request.method() == http::verb::post, target.substr(0, end_of_path)});
  } catch (const std::exception& error) {
    return {500, "text/plain", error.what()};
  }
};

/// Answers the requests of one socket. It lives for as long as it is reading or writing.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, std::shared_ptr<const Site> site)
      : stream_(std::move(socket)), site_(std::move(site)) {}

  void read() {
    request_ = {};
    response_ = {};
    stream_.expires_after(patience);
    http::async_read(stream_, buffer_, request_, then(&Connection::write));
  }

 private:
  static constexpr std::chrono::seconds patience{30};

  /// Both steps get one type of handler, which halves the time to compile this file.
  std::function<void(beast::error_code, std::size_t)> then(void (Connection::*step)()) {
    return [self = shared_from_this(), step](beast::error_code error, std::size_t /*bytes*/) {
      if (!error) ((*self).*step)();
    };
  }

  void write() {
    HttpResponse answer = site_->answer(request_);
    response_.result(answer.status);
    response_.set(http::field::content_type, answer.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set(http::field::x_frame_options, "DENY");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Referrer-Policy", "no-referrer");
    response_.keep_alive(request_.keep_alive() && answer.status != 403);
    response_.body() = std::move(answer.body);
    response_.prepare_payload();
    stream_.expires_after(patience);
    http::async_write(stream_, response_,
                      then(response_.keep_alive() ? &Connection::read : &Connection::end));
  }

  void end() { stream_.close(); }

  beast::tcp_stream stream_;
  std::shared_ptr<const Site> site_;
  beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

}  // namespace

class LocalServer::Listener {
 public:
  Listener(std::uint16_t port, Handler handler)
      : site_(std::make_shared<Site>(Site{"?token=" + random_token(), std::move(handler)})),
        acceptor_(context_, {boost::asio::ip::address_v4::loopback(), port}),
        url_("http://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port()) + '/' +
             site_->query) {
    close_on_exec(acceptor_.native_handle());
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }
  Listener(const Listener&) = delete;
  ~Listener() {  // NOLINT(*-exception-escape)
    context_.stop();
    thread_.join();
  }

  const std::string& url() const { return url_; }

 private:
  /// Each connection holds the site. They are limited, since the process needs descriptors too.
  static constexpr long most_connections = 128;

  void accept() {  // NOLINT(misc-no-recursion): each call returns before the next
    acceptor_.async_accept(
        [this](beast::error_code error, Tcp::socket socket) {  // NOLINT(misc-no-recursion)
          if (!error && site_.use_count() <= most_connections) {
            close_on_exec(socket.native_handle());
            // NOLINTNEXTLINE(bugprone-unused-return-value): a failure only delays the answers
            socket.set_option(Tcp::no_delay(true), error);
            std::make_shared<Connection>(std::move(socket), site_)->read();
          }
          accept();
        });
  }

  std::shared_ptr<const Site> site_;
  boost::asio::io_context context_{1};
  Tcp::acceptor acceptor_;
  std::string url_;
  std::thread thread_;
};

LocalServer::LocalServer(std::uint16_t port, Handler handler) try
    : listener_(std::make_unique<Listener>(port, std::move(handler))) {
} catch (const boost::system::system_error& error) {
  throw std::runtime_error("cannot listen on port " + std::to_string(port) + ": " +
                           error.code().message());
}

LocalServer::~LocalServer() = default;

std::string LocalServer::url() const { return listener_->url(); }

}  // namespace io
