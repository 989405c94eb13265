// Jobs and steps in Slurm's documents.
#pragma once

#include <array>
#include <string_view>

#include "api/views/job_row.h"
#include "api/views/json/document.h"

namespace bulkhead::api::inline views {

// For squeue and scontrol: the members of a job's object, of one with only its state, and of a
// step's.
void write_queued_job(Document& out, const JobRow& row);
void write_job_state(Document& out, const JobRow& row);
void write_queued_step(Document& out, const JobRow& row);
// For sacct: the members of a job's object, with its steps.
void write_job_record(Document& out, const JobRow& row);

// `outcome` is null while it is not known.
void write_exit_code(Document& out, std::string_view path, const Outcome* outcome);
// Both kinds of document have these, but name the members for the three streams differently.
void write_exit_codes(Document& out, const JobRow& row);
void write_stream_paths(Document& out, const JobRow& row,
                        const std::array<std::string_view, 3>& names);

// The keys with which both the queue's and the history's records begin.
void write_job_heading(Document& out, const JobRow& row);

// The member "job_resources". What is in use is that of the steps that the row's job came with.
void write_job_resources(Document& out, const JobRow& row);

}  // namespace bulkhead::api::inline views
