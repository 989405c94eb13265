#include "api/submit/foreign_directives.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace bulkhead::api::inline submit {
namespace {

struct Equivalent {
  std::string_view foreign;
  std::string_view option;
};

// These take their values as they are.
constexpr Equivalent kPbsOptions[] = {
    {"-a", "begin"},     {"-A", "account"},  {"-d", "chdir"},  {"-e", "error"}, {"-J", "array"},
    {"-M", "mail-user"}, {"-N", "job-name"}, {"-o", "output"}, {"-p", "nice"},  {"-q", "partition"},
    {"-t", "array"},     {"-v", "export"},   {"-w", "chdir"}};
constexpr Equivalent kLsfOptions[] = {{"-c", "chdir"},    {"-cwd", "chdir"}, {"-e", "error"},
                                      {"-J", "job-name"}, {"-o", "output"},  {"-q", "partition"},
                                      {"-W", "time"}};
constexpr Equivalent kPbsResources[] = {
    {"cput", "time"},       {"pcput", "time"},    {"walltime", "time"},    {"nice", "nice"},
    {"proc", "constraint"}, {"ncpus", "mincpus"}, {"mppnodes", "nodelist"}};
constexpr Equivalent kPbsMailEvents[] = {
    {"a", "FAIL"}, {"b", "BEGIN"}, {"e", "END"}, {"n", "NONE"}};

std::string_view equivalent_of(std::span<const Equivalent> table, std::string_view foreign) {
  const auto found = std::ranges::find(table, foreign, &Equivalent::foreign);
  return found != table.end() ? found->option : "";
}

std::pair<std::string_view, std::string_view> key_and_value(std::string_view text) {
  const size_t sign = text.find('=');
  return {text.substr(0, sign), sign == text.npos ? "" : text.substr(sign + 1)};
}

// "2gb" as "2g"
std::string_view as_size(std::string_view value) {
  return value.ends_with('b') || value.ends_with('B') ? value.substr(0, value.size() - 1) : value;
}

class Translator {
 public:
  Translator(const ForeignLine& line, Directives& directives)
      : line_(line), directives_(directives) {}

  void translate() {
    const std::vector<std::string>& words = line_.words;
    for (size_t next = 0; next < words.size();) {
      const std::string_view word = words[next++];
      const std::string_view name = word == "-cwd" ? word : word.substr(0, 2);
      std::string_view value = word.substr(name.size());
      if (value.empty() && next < words.size() && !stands_alone(name)) value = words[next++];
      const std::string_view option =
          line_.is_lsf ? equivalent_of(kLsfOptions, name) : equivalent_of(kPbsOptions, name);
      if (!option.empty()) {
        add(option, value);
      } else if (!(line_.is_lsf ? read_lsf(name, value) : read_pbs(name, value))) {
        pass_over(word);
      }
    }
  }

 private:
  bool stands_alone(std::string_view name) const {
    const std::string_view letters = line_.is_lsf ? "BHIKNrx" : "hIVXz";
    return name.size() != 2 ? name != "-cwd" : letters.find(name[1]) != letters.npos;
  }

  void add(std::string_view name, std::string_view value) {
    for (const Option* option : known_) {
      if (option->name != name) continue;
      directives_.options.push_back(
          {option, std::string(value), OptionSource::kScript, line_.place});
    }
  }

  void pass_over(std::string_view what) {
    directives_.warnings.push_back(format("{}: {} in a {} line has no effect", line_.place, what,
                                          line_.is_lsf ? "#BSUB" : "#PBS"));
  }

  bool read_lsf(std::string_view name, std::string_view value) {
    if (name == "-m") {
      std::string hosts(trim(value));
      std::ranges::replace(hosts, ' ', ',');
      add("nodelist", hosts);
    } else if (name == "-M") {
      add("mem-per-cpu", parse_number<uint64_t>(value) ? format("{}K", value) : std::string(value));
    } else if (name == "-n") {
      add("ntasks", value.substr(value.rfind(',') + 1));  // the most, of "LEAST,MOST"
    } else if (name == "-x") {
      add("exclusive", "");
    } else {
      return false;
    }
    return true;
  }

  bool read_pbs(std::string_view name, std::string_view value) {
    if (name == "-h") {
      add("hold", "");
    } else if (name == "-l") {
      for (const std::string_view resource : split(value, ',')) read_resource(resource);
    } else if (name == "-m") {
      std::vector<std::string> events;
      for (const auto& [letter, event] : kPbsMailEvents) {
        if (value.find(letter) != value.npos) events.emplace_back(event);
      }
      add("mail-type", join(events, ","));
    } else if (const auto [key, jobs] = key_and_value(value); name == "-W" && key == "depend") {
      add("dependency", jobs);
    } else {
      // These ask for what sbatch does anyway.
      return name == "-V" || (name == "-j" && value == "oe");
    }
    return true;
  }

  void read_resource(std::string_view resource) {
    const auto [key, value] = key_and_value(resource);
    if (key == "nodes") return read_nodes(value);
    if (key == "select") return read_chunks(value);
    read_amount(key, value);
  }

  void read_amount(std::string_view key, std::string_view value) {
    if (const std::string_view option = equivalent_of(kPbsResources, key); !option.empty()) {
      add(option, value);
    } else if (key == "mem" || key == "file") {
      add(key == "mem" ? "mem" : "tmp", as_size(value));
    } else if (key == "naccelerators" || key == "ngpus" ||
               (key == "accelerator" && value == "true")) {
      add("gres", format("gpu:{}", key == "accelerator" ? "1" : value));
    } else {
      pass_over(key);
    }
  }

  // "2:ppn=4:gpus=1" or "n1+n2:ppn=4"
  void read_nodes(std::string_view value) {
    uint64_t nodes = 0;
    uint64_t tasks_per_node = 0;
    std::vector<std::string> hosts;
    for (const std::string_view group : split(value, '+')) {
      for (const std::string_view part : split(group, ':')) {
        const auto [key, count] = key_and_value(part);
        if (const auto number = parse_number<uint32_t>(part)) {
          nodes += *number;
        } else if (key == "ppn" && parse_number<uint16_t>(count)) {
          tasks_per_node += parse_number<uint16_t>(count).value_or(0);
        } else if (key == "gpus") {
          add("gpus-per-node", count);
        } else if (key == part) {
          hosts.emplace_back(part);
        } else {
          pass_over(part);
        }
      }
    }
    if (nodes != 0) add("nodes", std::to_string(nodes));
    if (!hosts.empty()) add("nodelist", join(hosts, ","));
    if (tasks_per_node != 0)
      add("ntasks", std::to_string(tasks_per_node * std::max<uint64_t>(nodes, 1)));
  }

  // "2:ncpus=8:mpiprocs=4:mem=2gb"
  void read_chunks(std::string_view value) {
    uint32_t cpus = 0;
    uint32_t tasks = 0;
    for (const std::string_view part : split(value, ':')) {
      const auto [key, count] = key_and_value(part);
      if (key == part) {
        add("nodes", part);
      } else if (key == "mpiprocs") {
        add("ntasks-per-node", count);
        tasks = parse_number<uint32_t>(count).value_or(0);
      } else {
        if (key == "ncpus") cpus = parse_number<uint32_t>(count).value_or(0);
        read_amount(key, count);
      }
    }
    if (tasks != 0 && cpus > tasks && cpus % tasks == 0)
      add("cpus-per-task", std::to_string(cpus / tasks));
  }

  const ForeignLine& line_;
  Directives& directives_;
  std::vector<const Option*> known_ = options_of(JobCommand::kSbatch);
};

}  // namespace

void add_foreign_options(Directives& directives) {
  for (const ForeignLine& line : directives.foreign_lines) Translator(line, directives).translate();
}

}  // namespace bulkhead::api::inline submit
