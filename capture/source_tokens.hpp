// Splits C++ source into tokens, for the names that nvcc leaves out of the debug information.
#pragma once

#include <string>
#include <vector>

#include "dvrprof/trace/labels.hpp"

namespace run {

using Tokens = std::vector<std::string>;

/// It has no comments. A directive is one token, such as "#ifdef" or "#if0".
Tokens tokens_of(std::string text);
bool is_identifier(const std::string& token);
/// 1 for a bracket that opens, -1 for one that closes, and 0 for any other token.
int nesting_change(const std::string& token, bool counts_angles);

/// At most `lines` lines of a file, from `start` on.
std::string source_from(const dvrprof::SourceLocation& start, size_t lines);

/// The names that an extended lambda mentions, in the order in which nvcc captures them. It is the
/// one of that number, counted from 1, in the function that begins at `function`.
Tokens names_in_lambda(const dvrprof::SourceLocation& function, unsigned number);

}  // namespace run
