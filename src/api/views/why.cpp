#include "api/views/why.h"

#include <ctime>

#include "api/views/job_story.h"
#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/sentence_time.h"

namespace bulkhead {
namespace {

// As squeue would show them to the same reader.
std::string with_local_times(std::string text) {
  const size_t length = sentence_time(0).size();
  for (size_t end = text.find('Z', length - 1); end != text.npos; end = text.find('Z', end + 1)) {
    const size_t start = end + 1 - length;
    tm parts{};
    if (strptime(&text[start], kSentenceTimeFormat, &parts) == nullptr) continue;
    const UnixTime time = timegm(&parts);
    if (text.compare(start, length, sentence_time(time)) != 0) continue;
    text.replace(start, length, format_timestamp(time));
    --end;
  }
  return text;
}

}  // namespace

Result<std::vector<std::string>> explain_job(Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, parse_one_job(job));
  JobStory story(selector);
  std::vector<std::string> notes;
  BH_TRY(for_each_record(session, selector, WithUse::kNo, [&](const JobRow& row) {
    story.add(row);
    notes = row.spec().notes;
  }));
  const Answer<JobStory::Lines> told = story.tell(session);
  if (!told) return failure_of(told.error());
  std::vector<std::string> lines;
  for (const JobStory::Line& line : *told) lines.push_back(with_local_times(line.text));
  for (const std::string& note : notes) lines.push_back("Note: " + note);
  return lines;
}

}  // namespace bulkhead
