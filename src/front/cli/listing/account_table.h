// The layout that sacct and sstat share.
#pragma once

#include "front/cli/listing/command_line.h"
#include "front/cli/listing/fields.h"

namespace bulkhead::front::inline cli {

// Lays out `field_list` as --parsable, --parsable2 and --delimiter ask.
Result<Table<api::JobRow>> make_account_table(const CommandLine& line, std::string_view field_list,
                                              Fields<api::JobRow> own = account_fields());
// With its rule, unless the table is parsable.
std::string account_header(const Table<api::JobRow>& table);
// --units and --noconvert
Result<api::SizeStyle> read_size_style(const CommandLine& line);

}  // namespace bulkhead::front::inline cli
