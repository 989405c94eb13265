#include "api/views/json/document.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>
#include <random>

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

// Random members, also by paths and deeper than the usual indent, and the same in a tree.
void write_members(Document& out, nlohmann::ordered_json& tree, std::mt19937& random, int depth) {
  std::string path;
  for (uint32_t count = depth % 7 == 1 ? random() % 4 : 1, i = 0; i < count; ++i) {
    // It keeps some of the objects of the last path, and opens others.
    for (uint32_t up = 1 + random() % 2; up > 0; --up) {
      if (!path.empty()) path.pop_back();
      path.erase(path.rfind('/') + 1);
    }
    for (uint32_t down = 1 + random() % 2; down > 0; --down) path += std::string(1 + i, 'n') + '/';
    const std::string name = path.substr(0, path.size() - 1);
    auto& value = tree[nlohmann::ordered_json::json_pointer('/' + name)];
    if (depth > 0 && random() % 8 != 0) {
      value[0] = nlohmann::ordered_json::object();
      out.open_list(name);
      out.object("", [&] { write_members(out, value[0], random, depth - 1); });
      out.close();
    } else if (random() % 2 == 0) {
      value = random() % 2 == 0 ? INT64_MIN : static_cast<int64_t>(random());
      out.number(name, value.get<int64_t>());
    } else {
      value = std::string(random() % 5000, 'x') + std::string(random() % 3, '"') + "é";
      out.text(name, value.get<std::string>());
    }
  }
}

TEST(Document, IsLaidOutAsALibraryWouldInPiecesOfAnySize) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Document out(Document::Syntax::kJson);
    nlohmann::ordered_json tree;
    std::string text;
    for (const char* name : {"a", "b", "c"}) {
      tree[name] = nlohmann::ordered_json::object();
      out.object(name, [&] { write_members(out, tree[name], random, 15); });
      text += out.take_piece(random() % 20'000);
    }
    ASSERT_EQ(text + out.finish(), tree.dump(2) + '\n');
  }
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
