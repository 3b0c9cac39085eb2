#include "blockd/nvme/initiator/namespace_scan.h"

namespace tutti::blockd::nvme {
namespace {

constexpr size_t kMaxRemoteNamespaces = 8192;

NamespaceFacts ReadFacts(Bytes page) {
  using namespace about_namespace;  // NOLINT(google-build-using-namespace)
  const uint8_t in_use = kFormatInUse.Get(page);
  const size_t format = (in_use & 0x0fU) | (in_use & 0x60U) >> 1U;
  const unsigned shift = BlockShift(format).Get(page);
  const uint64_t blocks = kSize.Get(page);
  NamespaceFacts facts{.ids = {.eui64 = kEui.Get(page), .nguid = kGuid.Get(page)}};
  if (MetadataSize(format).Get(page) != 0) {
    facts.problem = Unimplemented("its blocks carry metadata; format it without");
  } else if (shift < 9 || shift > 16 || blocks >> (63 - shift) != 0) {
    facts.problem =
        Unimplemented("it has {} blocks of 2^{} bytes, which is beyond our limits", blocks, shift);
  } else {
    facts.geometry = {1U << shift, blocks << shift};
  }
  return facts;
}

void AddIdentifiers(Bytes page, NamespaceFacts& facts) {
  while (page.size() >= 4 && page[1] != 0 && page[1] <= page.size() - 4) {
    const Bytes value = page.subspan(4, page[1]);
    if (page[0] == kEui64 && value.size() == sizeof(Id64)) facts.ids.eui64 = Load<Id64>(value.data());
    if (page[0] == kNguid && value.size() == sizeof(Id128)) facts.ids.nguid = Load<Id128>(value.data());
    if (page[0] == kUuid && value.size() == sizeof(Id128)) facts.ids.uuid = Load<Id128>(value.data());
    if (page[0] == kCommandSet && value[0] != 0)
      facts.problem = Unimplemented("it is zoned, or holds no blocks");
    page = page.subspan(4 + value.size());
  }
}

// Any other failure says nothing of the namespace, and must not pass for its removal or a new identity.
bool MeansAbsent(Outcome outcome) { return outcome == kInvalidNamespace || outcome == kInvalidField; }

Status ScanError(Outcome outcome) {
  return Unavailable("reading the namespaces failed with {}", Describe(outcome));
}

}  // namespace

void NamespaceScan::Start() {
  outdated_ = running_;
  if (std::exchange(running_, true)) return;
  found_.clear();
  List(0);
}

void NamespaceScan::List(uint32_t after_nsid) {
  identify_(kActiveNamespaces, after_nsid, [this](Outcome outcome, Bytes page) {
    if (outcome != kSuccess) return on_done_(ScanError(outcome));
    for (size_t at = 0; at < page.size(); at += sizeof(uint32_t)) {
      const auto nsid = Load<uint32_t>(&page[at]);
      if (nsid == 0) return DescribeNext();
      undescribed_.push_back(nsid);
    }
    if (undescribed_.size() < kMaxRemoteNamespaces) return List(undescribed_.back());
    on_done_(ResourceExhausted("the controller has {} namespaces or more", kMaxRemoteNamespaces));
  });
}

void NamespaceScan::DescribeNext() {
  if (undescribed_.empty()) {
    running_ = false;
    return outdated_ ? Start() : on_done_(std::exchange(found_, {}));
  }
  const uint32_t nsid = undescribed_.back();
  undescribed_.pop_back();
  identify_(kAboutNamespace, nsid, [this, nsid](Outcome outcome, Bytes page) {
    if (outcome != kSuccess && !MeansAbsent(outcome)) return on_done_(ScanError(outcome));
    if (outcome != kSuccess || about_namespace::kSize.Get(page) == 0) return DescribeNext();
    ReadIdentifiers(nsid, ReadFacts(page));
  });
}

void NamespaceScan::ReadIdentifiers(uint32_t nsid, const NamespaceFacts& facts) {
  identify_(kNamespaceIdentifiers, nsid, [this, nsid, facts](Outcome outcome, Bytes page) {
    if (outcome != kSuccess && !MeansAbsent(outcome)) return on_done_(ScanError(outcome));
    // Controllers from before NVMe 1.3 do not know this list.
    if (outcome != kInvalidNamespace) found_[nsid] = facts;
    if (outcome == kSuccess) AddIdentifiers(page, found_[nsid]);
    DescribeNext();
  });
}

}  // namespace tutti::blockd::nvme
