#include "node/mpi/pmi_message.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace bulkhead::node {
namespace {

constexpr PmiVersion kOne = PmiVersion::kOne, kTwo = PmiVersion::kTwo;

PmiMessage parse_whole(std::string_view bytes, PmiVersion version) {
  const auto message = take_pmi_message(bytes, version);
  EXPECT_TRUE(message && *message && bytes.empty());
  return message.value_or(std::nullopt).value_or(PmiMessage());
}

std::string flaw_of(std::string_view bytes, PmiVersion version) {
  const auto message = take_pmi_message(bytes, version);
  return message ? "none" : message.error().message;
}

TEST(PmiMessage, TakesFieldsInAnyOrder) {
  EXPECT_EQ(parse_whole("  value=v  cmd=put key=k extra= \n", kOne),
            (PmiMessage{"put", {{"value", "v"}, {"key", "k"}, {"extra", ""}}}));
}

TEST(PmiMessage, AValueAfterItsKeyTakesTheRestOfTheLine) {
  EXPECT_EQ(parse_whole("cmd=put key=k value=a b=c\n", kOne).find("value"), "a b=c");
}

TEST(PmiMessage, ReadsALengthPaddedOnEitherSide) {
  const PmiMessage expected{"kvs-put", {{"key", "k"}, {"value", "a;b"}}};
  EXPECT_EQ(parse_whole("29    cmd=kvs-put;key=k;value=a;;b;", kTwo), expected);
  EXPECT_EQ(parse_whole("    29cmd=kvs-put;key=k;value=a;;b;", kTwo), expected);
}

TEST(PmiMessage, NamesWhatIsWrong) {
  EXPECT_EQ(flaw_of("\n", kOne), "no command in \"\"");
  EXPECT_EQ(flaw_of("cmd=get \x1b[0m\n", kOne), "a word that is not KEY=VALUE in \"cmd=get ?[0m\"");
  EXPECT_EQ(flaw_of("-1    ", kTwo), "no length in \"-1    \"");
  EXPECT_EQ(flaw_of("5     cmd=a", kTwo), "a field without its \";\" in \"cmd=a\"");
  EXPECT_EQ(flaw_of("8     cmd=a;b;", kTwo), "a field that is not KEY=VALUE in \"cmd=a;b;\"");
}

TEST(PmiMessage, RefusesALongOneBeforeItsEnd) {
  EXPECT_EQ(flaw_of(std::string(kLongestPmiMessage, 'x'), kOne), "none");
  EXPECT_EQ(flaw_of(std::string(kLongestPmiMessage + 1, 'x'), kOne),
            "a request of more than 16384 bytes");
  EXPECT_EQ(flaw_of("999999", kTwo), "a request of more than 16384 bytes");
}

rc::Gen<std::string> text_of(const std::string& letters) {
  return rc::gen::container<std::string>(rc::gen::elementOf(letters));
}

RC_GTEST_PROP(PmiMessage, SurvivesTheWireHoweverItIsCut, (bool is_second)) {
  const PmiVersion version = is_second ? kTwo : kOne;
  PmiMessage message{*rc::gen::nonEmpty(text_of("ab-_"))};
  for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
    message.fields.emplace_back(*rc::gen::nonEmpty(text_of("xyz-")),
                                *text_of(is_second ? "a=; \n" : "a=;"));
  }
  const std::string bytes = format_pmi_message(message, version);
  std::string_view part =
      std::string_view(bytes).substr(0, *rc::gen::inRange<size_t>(0, bytes.size()));
  const size_t size = part.size();
  RC_ASSERT(!take_pmi_message(part, version).value() && part.size() == size);
  const std::string twice = bytes + bytes;
  std::string_view rest = twice;
  RC_ASSERT(take_pmi_message(rest, version).value().value() == message);
  RC_ASSERT(rest == bytes);
}

RC_GTEST_PROP(PmiMessage, AnyBytesGiveAMessageAWaitOrAPrintableError, (bool is_second)) {
  const std::string body = *text_of(std::string("cmd=; \n\x1b\0", 9));
  const std::string bytes = is_second ? format("{:6}{}", body.size(), body) : body;
  std::string_view rest = bytes;
  const auto message = take_pmi_message(rest, is_second ? kTwo : kOne);
  if (!message) {
    RC_ASSERT(message.error().message.find_first_of("\n\x1b") == std::string::npos);
  } else {
    RC_ASSERT(message->has_value() == (rest.size() < bytes.size()));
  }
}

}  // namespace
}  // namespace bulkhead::node
