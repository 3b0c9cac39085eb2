// What tutti-blockd's state says about each record, without the counters.
#pragma once

#include <string>
#include <vector>

#include "cloud/block/export_tree.h"
#include "tutti/blockd/control.pb.h"

namespace tutti::reconcile {

// The entry of a map of the state; an empty one if there is none.
template <class Map, class Key>
const typename Map::mapped_type& EntryIn(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? Map::mapped_type::default_instance() : found->second;
}

struct SeenExport {
  Status problem;
  std::vector<std::string> tcp_addresses;
  std::vector<std::string> tcp_hosts;
};

SeenExport SeeExport(const blockd::State& state, const block::ExportTree& tree, const v1::Export& item);

const blockd::PathState& SeePath(const blockd::State& state, const v1::RemoteController& remote);

// Texts that change whenever the resource's reconciler would find something new.
std::string Fingerprint(const blockd::State& state, const v1::BlockDevice& device);
std::string Fingerprint(const blockd::State& state, const v1::RemoteController& remote);
std::string Fingerprint(const SeenExport& seen);

}  // namespace tutti::reconcile
