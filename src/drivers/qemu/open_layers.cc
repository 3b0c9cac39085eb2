#include "drivers/qemu/open_layers.h"

#include <fcntl.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/files.h"
#include "base/strings.h"
#include "drivers/qemu/devices.h"

namespace tutti::qemu {
namespace {

struct LayerSet {
  LayerTag tag;
  std::optional<int64_t> write_fd;
};
using LayerSets = std::map<int, LayerSet>;
using AttachedDisks = std::map<std::string, AttachedDisk>;

// Nothing for a number that neither QEMU nor we would give a set.
std::optional<int> AsSetNumber(int64_t number) {
  constexpr int64_t kLastSet = 1'000'000'000;
  if (number < 0 || number > kLastSet) return std::nullopt;
  return static_cast<int>(number);
}

std::optional<int> SetOfNode(std::string_view node) {
  if (!node.starts_with(kLayerNodePrefix)) return std::nullopt;
  return AsSetNumber(ParseInt(node.substr(kLayerNodePrefix.size())).value_or(-1));
}

// Adds to `set`, or to a new one. Returns the set.
StatusOr<int> PassFile(Qmp& qmp, const Path& path, const LayerTag& tag, std::optional<int> set) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, tag.writable ? O_RDWR : O_RDONLY));
  Json arguments = {{"opaque", tag.ToString()}};
  if (set) arguments["fdset-id"] = *set;
  ASSIGN_OR_RETURN(const Json added, qmp.Execute("add-fd", arguments, file.get()));
  const std::optional<int> number = AsSetNumber(NumberIn(added, "fdset-id"));
  if (!number) return Internal("QEMU gives a set of descriptors an impossible number");
  return *number;
}

StatusOr<LayerSets> QueryRbdLayers(Qmp& qmp) {
  ASSIGN_OR_RETURN(const Json objects, qmp.Execute("qom-list", {{"path", "/objects"}}));
  LayerSets layers;
  for (const Json& object : objects) {
    const std::optional<RbdKeyId> key = RbdKeyId::Parse(TextIn(object, "name"));
    if (key && AsSetNumber(key->number)) layers[key->number].tag = key->tag;
  }
  return layers;
}

StatusOr<std::string> OpenRbdLayer(Qmp& qmp, const LayerTag& tag, const RbdImage& image) {
  ASSIGN_OR_RETURN(const LayerSets open, QueryRbdLayers(qmp));
  const RbdKeyId key{open.empty() ? kFirstRbdNumber : open.rbegin()->first + 1, tag};
  RETURN_IF_ERROR(qmp.Execute(
      "object-add",
      {{"qom-type", "secret"}, {"id", key.ToString()}, {"format", "base64"}, {"data", image.access.key}}));
  RETURN_IF_ERROR(qmp.Execute("blockdev-add", Json::parse(RbdNodeJson(key, image))));
  return LayerNodeName(key.number);
}

StatusOr<LayerSets> QueryLayerSets(Qmp& qmp) {
  ASSIGN_OR_RETURN(const Json reply, qmp.Execute("query-fdsets"));
  ASSIGN_OR_RETURN(LayerSets sets, QueryRbdLayers(qmp));
  for (const Json& set : reply) {
    const std::optional<int> number = AsSetNumber(NumberIn(set, "fdset-id"));
    if (!number) continue;
    for (const Json& fd : Member(set, "fds")) {
      const std::optional<LayerTag> tag = LayerTag::Parse(TextIn(fd, "opaque"));
      if (!tag) continue;
      LayerSet& layer = sets[*number];
      layer.tag = *tag;
      if (tag->writable) layer.write_fd = NumberIn(fd, "fd");
    }
  }
  return sets;
}

// Only the statistics name the nodes of a whole chain.
StatusOr<AttachedDisks> QueryChains(Qmp& qmp, const LayerSets& sets) {
  ASSIGN_OR_RETURN(const Json backends, qmp.Execute("query-blockstats"));
  AttachedDisks disks;
  for (const Json& backend : backends) {
    AttachedDisk disk{.device_path = TextIn(backend, "qdev")};
    for (const Json* node = &backend; node->is_object(); node = &Member(*node, "backing")) {
      const auto set = sets.find(SetOfNode(TextIn(*node, "node-name")).value_or(-1));
      if (set == sets.end()) continue;
      disk.fd_sets.push_back(set->first);
      disk.state.layer_ids.push_back(set->second.tag.layer_id);
    }
    if (!disk.fd_sets.empty()) disks[sets.at(disk.fd_sets.front()).tag.disk] = disk;
  }
  return disks;
}

Status QuerySizesAndLimits(Qmp& qmp, AttachedDisks& disks) {
  ASSIGN_OR_RETURN(const Json backends, qmp.Execute("query-block"));
  for (auto& [name, disk] : disks) {
    for (const Json& backend : backends) {
      if (TextIn(backend, "qdev") != disk.device_path) continue;
      const Json& medium = Member(backend, "inserted");
      disk.state.size_bytes = AmountIn(Member(medium, "image"), "virtual-size");
      disk.state.limits = {AmountIn(medium, "iops"), AmountIn(medium, "bps")};
    }
  }
  return OkStatus();
}

// The set may never have got its node.
Status CloseLayer(Qmp& qmp, int set, const LayerTag& tag) {
  RETURN_IF_ERROR(DeleteNode(qmp, LayerNodeName(set)));
  if (set >= kFirstRbdNumber)
    return qmp.Execute("object-del", {{"id", RbdKeyId{set, tag}.ToString()}}).status();
  return qmp.Execute("remove-fd", {{"fdset-id", set}}).status();
}

// A node cannot go before those above it. The order is found by trying, as query-named-block-nodes crashes
// QEMU 7.2 just after a disk has been flattened.
Status CloseLayers(Qmp& qmp, const LayerSets& sets, std::set<int> unused) {
  while (!unused.empty()) {
    Status last;
    const auto close = [&](int set) { return (last = CloseLayer(qmp, set, sets.at(set).tag)).ok(); };
    if (std::erase_if(unused, close) == 0) return last;
  }
  return OkStatus();
}

}  // namespace

Status DeleteNode(Qmp& qmp, const std::string& node) {
  const Status deleted = qmp.Execute("blockdev-del", {{"node-name", node}}).status();
  return MessageOf(deleted).find("Failed to find node") == std::string::npos ? deleted : OkStatus();
}

StatusOr<std::string> OpenLayer(Qmp& qmp, const std::string& disk, const Layer& layer, bool writable,
                                const std::string& backing) {
  if (layer.rbd) return OpenRbdLayer(qmp, {writable, disk, layer.id}, *layer.rbd);
  ASSIGN_OR_RETURN(const int set, PassFile(qmp, layer.path, {false, disk, layer.id}, std::nullopt));
  if (writable) RETURN_IF_ERROR(PassFile(qmp, layer.path, {true, disk, layer.id}, set));
  const BlockNode node{LayerNodeName(set), set, layer.format, writable, backing};
  RETURN_IF_ERROR(qmp.Execute("blockdev-add", Json::parse(BlockNodeJson(node))));
  return node.name;
}

StatusOr<std::map<std::string, AttachedDisk>> SettleLayers(Qmp& qmp) {
  ASSIGN_OR_RETURN(const LayerSets sets, QueryLayerSets(qmp));
  ASSIGN_OR_RETURN(AttachedDisks disks, QueryChains(qmp, sets));
  RETURN_IF_ERROR(QuerySizesAndLimits(qmp, disks));

  std::set<int> unused;
  for (const auto& [set, layer] : sets) {
    const auto disk = disks.find(layer.tag.disk);
    if (disk == disks.end() || std::ranges::count(disk->second.fd_sets, set) == 0) {
      unused.insert(set);
    } else if (layer.write_fd && set != disk->second.fd_sets.front()) {
      RETURN_IF_ERROR(qmp.Execute("remove-fd", {{"fdset-id", set}, {"fd", *layer.write_fd}}));
    }
  }
  RETURN_IF_ERROR(CloseLayers(qmp, sets, std::move(unused)));
  return disks;
}

}  // namespace tutti::qemu
