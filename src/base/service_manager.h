// What a daemon that systemd has started says to it. Without systemd these do nothing.
#pragma once

namespace bulkhead::inline base {

// Call before any thread starts. It takes systemd's variables out of the environment, so that the
// daemon's children do not speak for it.
void meet_service_manager();
void tell_service_manager_ready();
// Whether standard error goes to the journal, which adds the time and the name itself and reads a
// priority such as "<4>" at the start of a line.
bool logs_to_journal();

}  // namespace bulkhead::inline base
