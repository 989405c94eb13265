#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <ctime>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/time_spec.h"
#include "base/units.h"

namespace bulkhead {
namespace {

using Names = std::vector<std::string>;

std::string expanded(std::string_view text) {
  const auto names = expand_hostlist(text);
  return names ? join(*names, " ") : names.error().message;
}

TEST(Text, IsPlainUnlessAnyByteIsNotPrintableAscii) {
  for (const char filler : {' ', 'a', '~'}) {
    for (size_t place = 0; place < 19; ++place) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string text(19, filler);
        text[place] = static_cast<char>(byte);
        ASSERT_EQ(is_plain(text), byte >= 0x20 && byte < 0x7F) << byte << " at " << place;
      }
    }
  }
}

TEST(Hostlist, ExpandsInTheOrderWritten) {
  EXPECT_EQ(expanded("gpu[08-11],login,cpu[3,1]"), "gpu08 gpu09 gpu10 gpu11 login cpu3 cpu1");
  EXPECT_EQ(expanded("r[1-2]n[9-10]-ib"), "r1n9-ib r1n10-ib r2n9-ib r2n10-ib");
  EXPECT_EQ(expanded("a b\nc,,"), "a b c");
  EXPECT_EQ(expanded(""), "");
}

TEST(Hostlist, NamesTheCauseOfAnError) {
  EXPECT_EQ(expanded("n[1-3"), "invalid host list \"n[1-3\": a [ is not closed");
  EXPECT_EQ(expanded("n[3-1]"), "invalid host list \"n[3-1]\": the range 3-1 runs backwards");
  for (const char* text : {"n]", "n[]", "n[a]", "n[1,]", "n[1-2-3]", "n[[1]]"}) {
    EXPECT_FALSE(expand_hostlist(text)) << text;
  }
}

TEST(Hostlist, RefusesHugeListsBeforeMakingThem) {
  EXPECT_TRUE(expanded("n[1-9999999999]").ends_with("more than 1000000 hosts"));
  EXPECT_FALSE(expand_hostlist("a[0-65535]b[0-65535]c[0-65535]d[0-65535]"));
  EXPECT_FALSE(expand_hostlist("a[1-600000],b[1-600000]"));
  EXPECT_FALSE(expand_hostlist(std::string(kLongestHostName, 'n') + "[1-2]"));
}

TEST(Hostlist, FoldsAndSorts) {
  EXPECT_EQ(fold_hostlist({"a1", "a2", "a3", "a5", "b09", "b10", "c", "d7"}),
            "a[1-3,5],b[09-10],c,d7");
  EXPECT_EQ(fold_hostlist({"n1", "n2", "n02", "n03", "n9", "n10"}), "n[1-2,02-03,9-10]");
  Names names = {"n10", "m3", "n2", "n"};
  sort_hosts(names);
  EXPECT_EQ(names, (Names{"m3", "n", "n2", "n10"}));
}

TEST(Hostlist, FoldingLosesNothing) {
  EXPECT_TRUE(rc::check([] {
    Names names(*rc::gen::inRange(0, 40));
    for (std::string& name : names) {
      name = format("{}{:0{}}", *rc::gen::element("n", "r1n", ""), *rc::gen::inRange(7, 13),
                    *rc::gen::inRange(1, 3));
    }
    RC_ASSERT(expanded(fold_hostlist(names)) == join(names, " "));
  }));
}

TEST(Units, ReadsEveryFormOfDuration) {
  const std::pair<const char*, uint32_t> forms[] = {{"5", 5},
                                                    {"5:30", 6},
                                                    {"2:03:00", 123},
                                                    {"1-2", 1560},
                                                    {"1-2:03", 1563},
                                                    {"1-0:0:1", 1441},
                                                    {"unlimited", kInfiniteMinutes}};
  for (const auto& [text, minutes] : forms) EXPECT_EQ(parse_minutes(text), minutes) << text;
  for (const char* text : {"", "soon", "1:2:3:4", "1-", "-5", "1.5", "4000000000-0"}) {
    EXPECT_FALSE(parse_minutes(text)) << text;
  }
}

TEST(Units, ReadsSizes) {
  EXPECT_EQ(parse_megabytes("4gb"), 4096U);
  EXPECT_EQ(parse_megabytes("1K"), 1U);
  for (const char* text : {"", "G", "1.5G", "-1", "1X", "99999999999T"}) {
    EXPECT_FALSE(parse_megabytes(text)) << text;
  }
}

TEST(Units, ReadsWhatItPrints) {
  EXPECT_TRUE(rc::check([] {
    const uint32_t count = *rc::gen::inRange(0, 10'000'000);
    RC_ASSERT(parse_minutes(format_short_duration(int64_t{count} * 60)).value() == count);
    RC_ASSERT(parse_minutes(format_long_duration(int64_t{count} * 60)).value() == count);
    RC_ASSERT(parse_megabytes(format_megabytes(count)).value() == count);
  }));
}

TEST(Text, SplitsAndCleans) {
  EXPECT_EQ(split("a,,b,", ','), (std::vector<std::string_view>{"a", "", "b", ""}));
  EXPECT_EQ(split_words(" a\tb \n"), (std::vector<std::string_view>{"a", "b"}));
  EXPECT_EQ(clean_line_ends("\uFEFFa\r\nb\rc\r"), "a\nb\rc");
  EXPECT_EQ(clean_line_ends("a\rb\r"), "a\nb\n");
  EXPECT_EQ(printable("\u00E9\x1b[2J\n\u009B"), "\u00E9?[2J??");
}

TEST(Text, ReadsNumbersWhole) {
  EXPECT_FALSE(parse_number<uint8_t>("256"));
  EXPECT_FALSE(parse_number<int>("12x"));
  EXPECT_EQ(keyed_number("oom_kill 3\noom 2\n", "oom"), 2U);
  EXPECT_FALSE(keyed_number("SwapCached: 3 kB\n", "Cached"));
}

TEST(Spelling, SuggestsOnlyWhatIsClose) {
  EXPECT_EQ(closest_word("tiem", {"mem", "time"}), "time");
  EXPECT_EQ(closest_word("JOB_NAME", {"job-name", "jobid"}), "job-name");
  EXPECT_FALSE(closest_word("bogus", {"gpus", "qos"}));
}

class TimeSpec : public testing::Test {
 protected:
  // The day before the clocks go forward.
  static constexpr int64_t kNow = 1774704600;  // 2026-03-28T14:30:00 in this zone

  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }

  static std::string read(std::string_view text, bool prefer_past = false) {
    const auto time = parse_time_spec(text, kNow, prefer_past);
    return time ? format_timestamp(*time) : "invalid";
  }
};

TEST_F(TimeSpec, ReadsEveryForm) {
  const std::pair<const char*, const char*> forms[] = {
      {"now", "2026-03-28T14:30:00"},           {"now+90", "2026-03-28T14:31:30"},
      {"NOW+1hour", "2026-03-28T15:30:00"},     {"now-2days", "2026-03-26T14:30:00"},
      {"today", "2026-03-28T00:00:00"},         {"teatime", "2026-03-28T16:00:00"},
      {"4:05PM", "2026-03-28T16:05:00"},        {"12:00 am", "2026-03-29T00:00:00"},
      {"tomorrow noon", "2026-03-29T12:00:00"}, {"2037-01-02T03:04:05", "2037-01-02T03:04:05"},
      {"2026-07-01", "2026-07-01T00:00:00"},    {"07/01/27-10:00", "2027-07-01T10:00:00"},
      {"0701-10:00", "2026-07-01T10:00:00"},    {"070127", "2027-07-01T00:00:00"},
  };
  for (const auto& [text, time] : forms) EXPECT_EQ(read(text), time) << text;
}

TEST_F(TimeSpec, FillsInTheDayAndTheYear) {
  EXPECT_EQ(read("09:00"), "2026-03-29T09:00:00");
  EXPECT_EQ(read("09:00", true), "2026-03-28T09:00:00");
  EXPECT_EQ(read("01/15"), "2027-01-15T00:00:00");
  EXPECT_EQ(read("12/15", true), "2025-12-15T00:00:00");
}

TEST_F(TimeSpec, RefusesWhatNamesNoTime) {
  for (const char* text : {"", "soon", "now+", "now+1year", "25:00", "13:00pm", "2026-02-30",
                           "2026-13-01", "2026-01-01T", "10:00 11:00", "7"}) {
    EXPECT_EQ(read(text), "invalid") << text;
  }
}

TEST_F(TimeSpec, ReadsWhatIsPrinted) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = format_timestamp(*rc::gen::inRange<int64_t>(86400, 4'000'000'000));
    RC_ASSERT(read(text) == text);
  }));
}

}  // namespace
}  // namespace bulkhead
