// Reads from a controller which namespaces it has, and what they are like.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "blockd/devices/device.h"
#include "blockd/nvme/commands.h"
#include "blockd/nvme/layouts.h"

namespace tutti::blockd::nvme {

struct NamespaceFacts {
  Geometry geometry;
  NamespaceIds ids;
  // Why we cannot use it.
  Status problem;
};

using NamespaceList = std::map<uint32_t, NamespaceFacts>;

class NamespaceScan {
 public:
  using PageCallback = std::function<void(Outcome outcome, Bytes page)>;
  using Identify = std::function<void(IdentifyKind kind, uint32_t nsid, PageCallback on_page)>;

  NamespaceScan(Identify identify, std::function<void(StatusOr<NamespaceList>)> on_done)
      : identify_(std::move(identify)), on_done_(std::move(on_done)) {}

  // If one is under way, it starts over before it reports.
  void Start();

 private:
  void List(uint32_t after_nsid);
  void DescribeNext();
  void ReadIdentifiers(uint32_t nsid, const NamespaceFacts& facts);

  Identify identify_;
  std::function<void(StatusOr<NamespaceList>)> on_done_;
  bool running_ = false;
  bool outdated_ = false;
  std::vector<uint32_t> undescribed_;
  NamespaceList found_;
};

}  // namespace tutti::blockd::nvme
