// What the controller's server does by itself, beside the state machine.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace bulkhead {

struct Upkeep {
  std::string mail_program = "/bin/mail";
  std::string mail_domain;          // for addresses without one
  std::string submit_script;        // the path of job_submit.lua; empty: none
  int64_t purge_after_seconds = 0;  // how long ended jobs are kept; 0: for ever
};

// Reads the configuration again. Reply: Changed.
struct Reconfigure {};

// Has the controller write a copy of its store, as an SQLite file. Reply: Changed.
struct BackUp {
  std::string path;  // on the controller's host
};

struct UpkeepRequest {
  std::variant<Reconfigure, BackUp> body;
};

}  // namespace bulkhead
