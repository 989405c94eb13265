// Decides which mail --mail-type asks for. An array's tasks count as one job, unless it says
// ARRAY_TASKS.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// If the job wants mail for this event.
void send_mail(State& state, const Job& job, MailEvent event);
void mail_start(State& state, const Job& started);
// The job has left the table for good.
void mail_end(State& state, const Job& ended);

}  // namespace bulkhead::control::inline controller
