#include "front/web/rest/json_outline.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "api/views/json/document.h"
#include "front/web/rest/old_shapes.h"

namespace bulkhead::front {
namespace {

void copy_members(api::Document& out, const OutlinedValue& from) {
  for (const OutlinedValue* member : from.members()) {
    if (!member->is_object() && !member->is_list()) {
      out.literal(member->name, member->literal);
      continue;
    }
    member->is_list() ? out.open_list(member->name) : out.open_object(member->name);
    copy_members(out, *member);
    out.close();
  }
}

TEST(JsonOutline, NoTextPassesForStructure) {
  EXPECT_TRUE(rc::check([](std::vector<std::string> texts, const std::string& text) {
    texts.insert(texts.end(), {"}", "],", "{\n", "\"a\": [", "\\"});
    api::Document out(api::Document::Syntax::kJson);
    out.texts("a/none", {});
    out.texts("a/texts", texts);
    out.objects("b", texts, [&](const std::string& each) { out.text("c/d", each + text); });
    out.object("empty", [] {});
    out.number("e/f", -7);
    const std::string json = out.finish();
    const std::vector<OutlinedValue> outline = outline_json(json);
    RC_ASSERT(outline.front().at("a/texts").members().size() == texts.size());
    RC_ASSERT(outline.front().at("e/f").literal == "-7");
    api::Document copy(api::Document::Syntax::kJson);
    copy_members(copy, outline.front());
    RC_ASSERT(copy.finish() == json);
  }));
}

TEST(OldShapes, HavePlainWholeNumbersInTheOrderOfTheirNames) {
  api::Document today(api::Document::Syntax::kJson);
  for (const bool is_set : {true, false}) {
    today.object(is_set ? "c" : "b", [&] {
      today.flag("set", is_set);
      today.flag("infinite", false);
      today.number("number", 5);
    });
  }
  today.text("a/z", "1.5");
  today.real("a/y", 1.5);
  api::Document old(api::Document::Syntax::kJson);
  write_in_old_shape(old, ItemKind::kOther, today.finish());
  EXPECT_EQ(
      old.finish(),
      "{\n  \"a\": {\n    \"y\": 1,\n    \"z\": \"1.5\"\n  },\n  \"b\": null,\n  \"c\": 5\n}\n");
}

}  // namespace
}  // namespace bulkhead::front
