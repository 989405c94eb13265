// How the hosts of a cluster find and trust each other.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bulkhead::inline model {

struct ControllerHost {
  std::string name;
  std::string address;
};

struct Membership {
  // In order of precedence. Empty: the cluster is on one machine, and nothing listens on TCP.
  std::vector<ControllerHost> controllers;
  uint32_t controller_port = 6817;
  uint32_t agent_port = 6818;         // for nodes without a Port of their own
  bool uses_munge = false;            // else the cluster key
  std::string munge_socket;           // empty: libmunge's default
  std::string key_file;               // ClusterKeyFile; bulkhead.key beside slurm.conf by default
  std::string slurm_user;             // trusted as root is; empty: nobody else
  uint32_t message_seconds = 10;      // MessageTimeout
  uint32_t controller_seconds = 120;  // SlurmctldTimeout
  std::string shared_state;           // StateSaveLocation
  std::string postgres;               // PostgresConnection; empty: SQLite
};

}  // namespace bulkhead::inline model
