// What the controller's server does by itself, beside the state machine.
#pragma once

#include <string>
#include <variant>

namespace bulkhead {

struct Upkeep {
  std::string mail_program;
};

// Reads the configuration again. Reply: Changed.
struct Reconfigure {};

struct UpkeepRequest {
  std::variant<Reconfigure> body;
};

}  // namespace bulkhead
