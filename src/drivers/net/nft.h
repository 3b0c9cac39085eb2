// Runs the nft program, and reads what it prints. Only tables that are named here are ever changed.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/net/netns.h"
#include "drivers/net/nft_syntax.h"

namespace tutti::net::nft {

// A rule, as far as a search for firewalls needs it.
struct ListedRule {
  std::string chain;
  bool refuses_all = false;  // It drops or rejects with no condition.
  std::vector<std::string> input_links;
  std::vector<std::string> output_links;
};

// A table as the kernel has it.
struct ListedTable {
  struct Chain {
    std::string hook;
    std::string policy;
  };
  struct Counter {
    int64_t handle = 0;
    int64_t bytes = 0;
  };
  // Each element is a list of words: the parts of its key, and then its value if it has one.
  using Elements = std::vector<std::vector<std::string>>;

  std::string family;
  std::string name;
  int64_t handle = 0;
  std::map<std::string, Chain> chains;
  std::map<std::string, Counter> counters;
  std::map<std::string, Elements> sets;
  std::map<std::string, Elements> maps;
  std::vector<ListedRule> rules;
};

StatusOr<std::vector<ListedTable>> ParseListing(std::string_view json);

StatusOr<std::vector<ListedTable>> ListAll(const Namespace& where);
// A table that does not exist is listed as empty.
StatusOr<ListedTable> List(const Namespace& where, const Table& table);
// Runs no program, so it is cheap.
StatusOr<bool> Exists(const Namespace& where, const Table& table);

// Replaces tables, all in one transaction. Counters and sets that are declared again keep their content.
Status Load(const Namespace& where, const std::vector<Table>& tables);
// Load, unless they are the ones that were `loaded` before and are still there.
Status LoadIfChanged(const Namespace& where, std::vector<Table> tables, std::vector<Table>& loaded);
Status Delete(const Namespace& where, const std::vector<Table>& tables);

}  // namespace tutti::net::nft
