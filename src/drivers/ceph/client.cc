#include "drivers/ceph/client.h"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "base/socket_pair.h"
#include "base/sockets.h"
#include "base/strings.h"
#include "drivers/ceph/image_reader.h"
#include "drivers/ceph/programs.h"

namespace tutti::ceph {
namespace {

// The operation's own deadline cancels such work long before this.
constexpr Duration kAsLongAsItTakes = 7 * 24h;

Status UnlessMissing(const Status& status) { return absl::IsNotFound(status) ? OkStatus() : status; }

Status Rbd(const RbdImage& image, std::vector<std::string> arguments, const CancelToken& cancel,
           Duration timeout = 2min) {
  arguments.insert(arguments.begin(), "rbd");
  return RunCeph(image.access, std::move(arguments), {.timeout = timeout, .cancel = cancel}).status();
}

std::string InBytes(int64_t size) { return fmt::format("{}B", size); }

// What an earlier attempt has left may be half an image, which only `rbd rm` can deal with.
Status MakeAfresh(const RbdImage& image, const std::vector<std::string>& arguments,
                  const CancelToken& cancel) {
  Status made = Rbd(image, arguments, cancel);
  if (!absl::IsAlreadyExists(made)) return made;
  RETURN_IF_ERROR(
      UnlessMissing(Rbd(image, {"rm", "--no-progress", SpecOf(image)}, cancel, kAsLongAsItTakes)));
  return Rbd(image, arguments, cancel);
}

// The format of `rbd export-diff`, which has only the ranges that hold data.
Status SendAsDiff(const images::Pieces& pieces, int socket, const CancelToken& cancel, bool& taken) {
  const auto send = [&](std::string_view bytes) {
    Status sent = images::SendAll(socket, bytes, cancel);
    taken = sent.ok();
    return sent;
  };
  RETURN_IF_ERROR(send("rbd diff v1\n"));
  RETURN_IF_ERROR(pieces([&](int64_t offset, std::string_view bytes) -> Status {
    if (bytes.empty()) return OkStatus();
    RETURN_IF_ERROR(send("w" + images::LittleEndian(offset) + images::LittleEndian(std::ssize(bytes))));
    return send(bytes);
  }));
  return send("e");
}

// By id.
StatusOr<std::map<std::string, std::string>> NamesInTrash(const CephAccess& access,
                                                          const CancelToken& cancel) {
  ASSIGN_OR_RETURN(const Json trash, QueryCeph(access, {"rbd", "trash", "ls", access.pool}, cancel));
  std::map<std::string, std::string> names;
  for (const Json& entry : trash) names[TextIn(entry, "id")] = TextIn(entry, "name");
  return names;
}

// Ceph lists a range as "cidr:ADDRESS:0/BITS".
StatusOr<bool> IsBlocked(const CephAccess& access, const IpAddress& address) {
  ASSIGN_OR_RETURN(const std::string list, RunCeph(access, {"ceph", "osd", "blocklist", "ls"}));
  const std::string host = address.is_v6() ? fmt::format("[{}]", address.ToString()) : address.ToString();
  return std::ranges::count(Words(list), fmt::format("cidr:{}:0/{}", host, address.bits())) > 0;
}

std::string RangeOf(const IpAddress& address) {
  return fmt::format(fmt::runtime(address.is_v6() ? "[{}]/{}" : "{}/{}"), address.ToString(), address.bits());
}

class ProgramClient final : public Client {
 public:
  StatusOr<std::vector<std::string>> Try(const CephAccess& access) override {
    const Status listed = RunCeph(access, {"rbd", "ls", access.pool}).status();
    if (absl::IsNotFound(listed)) {
      return Unavailable(
          "Ceph has no pool {0}; make it with `ceph osd pool create {0}` and `rbd pool init {0}`",
          access.pool);
    }
    RETURN_IF_ERROR(listed);
    ASSIGN_OR_RETURN(const std::string help, RunChecked({.argv = {"qemu-img", "--help"}}));
    if (std::ranges::count(Words(help), "rbd") == 0) {
      return FailedPrecondition(
          "QEMU's driver for Ceph is not installed; install it with `apt-get install qemu-block-extra`");
    }
    std::set<std::string> addresses;
    for (const CephMonitor& monitor : access.monitors) {
      ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(monitor.address));
      if (const StatusOr<IpAddress> source = SourceAddressFor(address); source.ok())
        addresses.insert(source->ToString());
    }
    return std::vector(addresses.begin(), addresses.end());
  }

  StatusOr<std::vector<std::string>> List(const CephAccess& access, const std::string& prefix) override {
    ASSIGN_OR_RETURN(const Json listing, QueryCeph(access, {"rbd", "ls", "--long", access.pool}));
    ASSIGN_OR_RETURN(const auto trash, NamesInTrash(access, {}));
    std::vector<std::string> names;
    for (const Json& entry : listing) {
      const std::string snapshot = TextIn(entry, "snapshot");
      names.push_back(TextIn(entry, "image") + (snapshot.empty() ? "" : "@") + snapshot);
    }
    for (const auto& [id, name] : trash) names.push_back(name);
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
    return names;
  }

  StatusOr<images::Space> Measure(const CephAccess& access) override {
    ASSIGN_OR_RETURN(const Json usage, QueryCeph(access, {"ceph", "df"}));
    const auto total = [&](const char* name) {
      return std::max<int64_t>(NumberIn(Member(usage, "stats"), name), 0);
    };
    return images::Space{total("total_bytes"), total("total_avail_bytes")};
  }

  Status Create(const RbdImage& image, int64_t size, const CancelToken& cancel) override {
    return MakeAfresh(image, {"create", "--size", InBytes(size), SpecOf(image)}, cancel);
  }

  Status Clone(const RbdImage& snapshot, const RbdImage& image, int64_t size,
               const CancelToken& cancel) override {
    RETURN_IF_ERROR(MakeAfresh(image, {"clone", SpecOf(snapshot), SpecOf(image)}, cancel));
    return Grow(image, size, cancel);
  }

  Status Write(const images::Pieces& pieces, const RbdImage& image, int64_t size,
               const CancelToken& cancel) override {
    RETURN_IF_ERROR(Create(image, size, cancel));
    ASSIGN_OR_RETURN(SocketPair ends, MakeSocketPair());
    Status imported;
    std::thread importer([&] {
      imported = RunCeph(image.access, {"rbd", "import-diff", "--no-progress", "-", SpecOf(image)},
                         {.timeout = kAsLongAsItTakes, .cancel = cancel}, ends.theirs.get())
                     .status();
      ends.theirs.Close();
    });
    bool taken = true;
    const Status sent = SendAsDiff(pieces, ends.ours.get(), cancel, taken);
    ends.ours.Close();
    importer.join();
    // Whichever side failed first has the cause; the other only saw the stream end.
    return sent.ok() || (!taken && !imported.ok()) ? imported : sent;
  }

  Status TakeSnapshot(const RbdImage& snapshot, const CancelToken& cancel) override {
    const Status taken = Rbd(snapshot, {"snap", "create", SpecOf(snapshot)}, cancel);
    return absl::IsAlreadyExists(taken) ? OkStatus() : taken;
  }

  Status Grow(const RbdImage& image, int64_t size, const CancelToken& cancel) override {
    ASSIGN_OR_RETURN(const int64_t present, SizeOfImage(image, cancel));
    if (present >= size) return OkStatus();
    return Rbd(image, {"resize", "--no-progress", "--size", InBytes(size), SpecOf(image)}, cancel);
  }

  Status Remove(const RbdImage& image, const CancelToken& cancel) override {
    if (!image.snapshot.empty()) {
      return UnlessMissing(Rbd(image, {"snap", "rm", "--no-progress", SpecOf(image)}, cancel));
    }
    const Status moved = Rbd(image, {"trash", "mv", SpecOf(image)}, cancel);
    RETURN_IF_ERROR(UnlessMissing(moved));
    // It is in the trash already, or was never more than half made.
    if (!moved.ok())
      RETURN_IF_ERROR(UnlessMissing(Rbd(image, {"rm", "--no-progress", SpecOf(image)}, cancel)));
    const auto trash = NamesInTrash(image.access, cancel);
    if (!trash.ok()) return UnlessMissing(trash.status());
    for (const auto& [id, name] : *trash) {
      if (name != image.name) continue;
      const std::string spec = fmt::format("{}/{}", image.access.pool, id);
      RETURN_IF_ERROR(
          UnlessMissing(Rbd(image, {"trash", "rm", "--no-progress", spec}, cancel, kAsLongAsItTakes)));
    }
    return OkStatus();
  }

  StatusOr<std::unique_ptr<images::DiskReader>> Read(const RbdImage& image) override {
    return OpenImageReader(image);
  }

  Status Block(const CephAccess& access, const IpAddress& address, Duration expiry) override {
    RETURN_IF_ERROR(RunCeph(
        access, {"ceph", "osd", "blocklist", "range", "add", RangeOf(address), std::to_string(expiry / 1s)}));
    ASSIGN_OR_RETURN(const bool blocked, IsBlocked(access, address));
    return blocked ? OkStatus() : Unavailable("Ceph has not put {} on its blocklist", address.ToString());
  }

  Status Unblock(const CephAccess& access, const IpAddress& address) override {
    RETURN_IF_ERROR(RunCeph(access, {"ceph", "osd", "blocklist", "range", "rm", RangeOf(address)}));
    ASSIGN_OR_RETURN(const bool blocked, IsBlocked(access, address));
    return blocked ? Unavailable("Ceph still has {} on its blocklist", address.ToString()) : OkStatus();
  }
};

}  // namespace

std::unique_ptr<Client> MakeClient() { return std::make_unique<ProgramClient>(); }

}  // namespace tutti::ceph
