#include "blockd/nvme/initiator/remote_device.h"

#include <algorithm>
#include <bit>
#include <cerrno>

namespace tutti::blockd::nvme {
namespace {

// A command that keeps failing in transit, or that brings down every connection, must end some time.
constexpr unsigned kMaxAttempts = 6;
constexpr uint64_t kMaxTrimBlocks = uint64_t{1} << 31U;

int ErrorNumberOf(Outcome outcome) {
  if (outcome == kSuccess) return 0;
  if (outcome == kCapacityExceeded) return ENOSPC;
  return outcome == kWriteProtected ? EROFS : EIO;
}

class RemoteDevice final : public Device, private Remote::User {
 public:
  RemoteDevice(Loop& loop, std::shared_ptr<Remote> remote, uint32_t nsid, const NamespaceFacts& facts)
      : Device(loop, facts.geometry),
        remote_(std::move(remote)),
        nsid_(nsid),
        ids_(facts.ids),
        dispatch_(loop, [this] { Dispatch(); }),
        outage_(loop, [this] {
          given_up_ = true;
          Dispatch();
        }) {
    remote_->AddUser(*this);
    OnPathsChanged();
  }

  ~RemoteDevice() override { remote_->RemoveUser(*this); }

  Status Health() const override {
    if (!remote_->namespaces().contains(nsid_))
      return NotFound("the target has no namespace {} any more", nsid_);
    if (IsOurs(remote_->namespaces().at(nsid_))) return OkStatus();
    return FailedPrecondition("the target's namespace {} is not the one that it was", nsid_);
  }

 private:
  // A request, which ends with the last of its pieces.
  struct Whole {
    IoRequest* request = nullptr;
    size_t pieces = 0;
    int error = 0;
  };

  // As much of a request as one command takes. It is cut to size when its path is known.
  struct Piece final : HostCommand {
    explicit Piece(RemoteDevice& owner) : device(owner) {}
    void OnCompleted(Outcome outcome, uint64_t /*result*/) override { device.OnCompleted(*this, outcome); }
    void OnLost() override { device.Retry(*this); }

    RemoteDevice& device;
    Whole* whole = nullptr;
    Io io;
    unsigned attempts = 0;
    // That of the last attempt. It may be gone, except in OnCompleted.
    RemotePath* path = nullptr;
    BlockRange range;
    Piece* next = nullptr;
  };

  bool IsOurs(const NamespaceFacts& facts) const {
    return facts.problem.ok() && facts.ids == ids_ && facts.geometry.block_size == geometry_.block_size;
  }

  void OnPathsChanged() override {
    routes_.clear();
    may_return_ = false;
    for (const Remote::NamedPath& named : remote_->paths()) {
      const auto found = named.path->namespaces().find(nsid_);
      if (named.path->live() == nullptr) {
        may_return_ = true;
      } else if (found != named.path->namespaces().end() && IsOurs(found->second)) {
        routes_.push_back(named.path.get());
        geometry_ = found->second.geometry;
      }
    }
    if (!routes_.empty()) {
      outage_.Stop();
      given_up_ = false;
      writes_zeroes_ = std::all_of(routes_.begin(), routes_.end(), [](const RemotePath* path) {
        return path->live()->controller().writes_zeroes;
      });
    } else if (!outage_.running() && !given_up_) {
      outage_.Start(remote_->spec().path_loss_timeout);
    }
    OnRoom();
  }

  void OnRoom() override {
    if (!waiting_.empty()) dispatch_.Schedule();
  }

  void Start(IoRequest& request) override {
    if (request.io.op == Op::kWriteZeroes && !writes_zeroes_) return WriteZerosAsData(request);
    Whole& whole = wholes_.Take();
    whole = {.request = &request};
    const bool first = waiting_.empty();
    waiting_.Push(NewPiece(whole, request.io));
    if (first) Dispatch();
  }

  Piece& NewPiece(Whole& whole, const Io& io) {
    Piece& piece = pieces_.Take(*this);
    piece.whole = &whole;
    piece.io = io;
    piece.attempts = 0;
    piece.path = nullptr;
    ++whole.pieces;
    return piece;
  }

  void Dispatch() {
    while (!waiting_.empty()) {
      if (!routes_.empty()) {
        if (!SendFirstWaiting()) return;
      } else if (may_return_ && !given_up_) {
        return;
      } else {
        End(waiting_.Pop(), EIO);
      }
    }
  }

  // False if there is no room for it.
  bool SendFirstWaiting() {
    const bool round_robin = remote_->spec().round_robin;
    // A piece that failed on one path tries the next.
    const auto failed = std::find(routes_.begin(), routes_.end(), waiting_.first()->path);
    size_t start = round_robin ? turn_++ : 0;
    if (failed != routes_.end()) start = failed - routes_.begin() + 1;
    for (size_t step = 0; step < (round_robin ? routes_.size() : 1); ++step) {
      RemotePath& path = *routes_[(start + step) % routes_.size()];
      if (HostQueue* queue = path.live()->QueueWithRoom()) {
        Send(path, *queue);
        return true;
      }
    }
    return false;
  }

  void Send(RemotePath& path, HostQueue& queue) {
    const ControllerFacts& controller = path.live()->controller();
    Piece& first = *waiting_.first();
    if (first.io.op == Op::kTrim && !controller.trims) return End(waiting_.Pop(), 0);  // It is only advice.
    if (controller.max_transfer_bytes < geometry_.block_size) return End(waiting_.Pop(), EIO);
    const uint64_t limit =
        first.io.op == Op::kTrim ? kMaxTrimBlocks * geometry_.block_size : controller.max_transfer_bytes;
    Piece& piece = first.io.length > limit ? CutFront(first, limit) : waiting_.Pop();
    piece.path = &path;
    Encode(piece);
    queue.Submit(piece);
  }

  Piece& CutFront(Piece& rest, uint64_t length) {
    Piece& front = NewPiece(*rest.whole, rest.io);
    front.io.length = length;
    front.attempts = rest.attempts;
    rest.io.offset += length;
    rest.io.length -= length;
    if (rest.io.op == Op::kRead || rest.io.op == Op::kWrite) rest.io.data += length;
    return front;
  }

  void Encode(Piece& piece) const {
    const Io& io = piece.io;
    const int shift = std::countr_zero(geometry_.block_size);
    const uint64_t first_block = io.offset >> shift;
    const auto blocks = static_cast<uint32_t>(io.length >> shift);
    piece.data = {};
    if (io.op == Op::kFlush) {
      piece.command = {.opcode = kFlush, .nsid = nsid_};
    } else if (io.op == Op::kTrim) {
      piece.range = {.blocks = blocks, .first_block = first_block};
      piece.command = {.opcode = kDatasetManagement, .nsid = nsid_, .dword11 = kDeallocate};
      piece.data = {reinterpret_cast<uint8_t*>(&piece.range), sizeof piece.range};
    } else {
      piece.command = {.opcode = io.op == Op::kRead ? kRead : kWrite,
                       .nsid = nsid_,
                       .dword10 = static_cast<uint32_t>(first_block),
                       .dword11 = static_cast<uint32_t>(first_block >> 32U),
                       .dword12 = (blocks - 1) | (io.fua && io.op != Op::kRead ? kForceUnitAccess : 0)};
      if (io.op == Op::kWriteZeroes) {
        piece.command.opcode = kWriteZeroes;
        if (io.may_unmap) piece.command.dword12 |= kDeallocateZeros;
      } else {
        piece.data = {io.data, io.length};
      }
    }
  }

  void OnCompleted(Piece& piece, Outcome outcome) {
    piece.path->meter().Record(piece.io.op, piece.io.length, Now() - piece.submitted, outcome != kSuccess);
    if (outcome == kTransientTransportError) piece.path->NoteDigestError();
    if (outcome == kTransientTransportError || IsPathError(outcome)) return Retry(piece);
    End(piece, ErrorNumberOf(outcome));
  }

  void Retry(Piece& piece) {
    if (++piece.attempts == kMaxAttempts) return End(piece, EIO);
    waiting_.Push(piece);
    dispatch_.Schedule();
  }

  void End(Piece& piece, int error) {
    Whole& whole = *piece.whole;
    pieces_.Give(piece);
    if (error != 0) whole.error = error;
    if (--whole.pieces > 0) return;
    wholes_.Give(whole);
    whole.request->Complete(whole.error);
  }

  std::shared_ptr<Remote> remote_;
  uint32_t nsid_;
  NamespaceIds ids_;
  // The live paths that show the namespace, and whether there are others, which are not live.
  std::vector<RemotePath*> routes_;
  bool may_return_ = false;
  bool given_up_ = false;
  bool writes_zeroes_ = false;
  size_t turn_ = 0;
  Pool<Whole> wholes_;
  Pool<Piece> pieces_;
  Fifo<Piece> waiting_;
  Task dispatch_;
  Timer outage_;
};

}  // namespace

StatusOr<std::shared_ptr<Device>> OpenRemoteDevice(Loop& loop, std::shared_ptr<Remote> remote,
                                                   uint32_t nsid) {
  const auto found = remote->namespaces().find(nsid);
  if (found == remote->namespaces().end())
    return Unavailable("the target has not reported a namespace {}", nsid);
  RETURN_IF_ERROR(Annotate(found->second.problem, fmt::format("namespace {}", nsid)));
  return std::make_shared<RemoteDevice>(loop, std::move(remote), nsid, found->second);
}

}  // namespace tutti::blockd::nvme
