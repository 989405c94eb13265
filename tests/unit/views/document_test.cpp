#include "api/views/json/document.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

namespace bulkhead::api {
namespace {

std::string sample(Document::Syntax syntax) {
  Document out(syntax);
  out.number("a/b/c", 1);
  out.number("a/b/d", std::nullopt);
  out.texts("a/e", {"x"});
  out.flag("a/f", true);
  out.open_list("g");
  out.open_object();
  out.texts("h/i", {});
  std::string text = out.take();
  out.close();
  out.close();
  out.close();
  return text + out.take();
}

TEST(Document, NestsByPath) {
  EXPECT_EQ(nlohmann::json::parse(sample(Document::Syntax::kJson)).dump(),
            R"({"a":{"b":{"c":1,"d":null},"e":["x"],"f":true},"g":[{"h":{"i":[]}}]})");
  EXPECT_EQ(sample(Document::Syntax::kYaml),
            "%YAML 1.1\n---\na:\n  b:\n    c: 1\n    d: null\n  e:\n    - \"x\"\n  f: true\n"
            "g:\n  -\n    h:\n      i: []\n...\n");
}

std::string read_back(const std::string& text) {
  Document out(Document::Syntax::kJson);
  out.text("text", text);
  out.close();
  return nlohmann::json::parse(out.take()).at("text");
}

TEST(Document, AnyBytesGiveValidJson) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string text = read_back(bytes);
    RC_ASSERT(read_back(text) == text);
  }));
  for (const std::string text : {"\"\\\n\x1b", "é€😀", "\xc2\x9b"}) EXPECT_EQ(read_back(text), text);
  // Cut short, too long for its value, half of a pair, and past the last character.
  EXPECT_EQ(read_back("\xe2\x82x"), "\uFFFD\uFFFDx");
  EXPECT_EQ(read_back("\xc0\x80"), "\uFFFD\uFFFD");
  EXPECT_EQ(read_back("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(read_back("\xf4\x90\x80\x80"), "\uFFFD\uFFFD\uFFFD\uFFFD");
}

}  // namespace
}  // namespace bulkhead::api
