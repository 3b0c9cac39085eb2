#include "live/audit/refusal_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/timestamps.h"

namespace tutti::live {
namespace {

constexpr int64_t kLargestRefusalFile = 4 * kMiB;

// The line break comes first, so that a line that a crash cut short does not spoil the next.
std::string RefusalLine(const v1::Event& event) { return "\n" + Base64Encode(event.SerializeAsString()); }

}  // namespace

void RefusalFile::Append(const v1::Event& event) {
  const std::lock_guard lock(mutex_);
  const StatusOr<Fd> file = OpenFile(path_, O_WRONLY | O_CREAT | O_APPEND);
  LogIfError(file.ok() ? WriteAll(file->get(), RefusalLine(event)) : file.status(), "noting a refusal");
  if (file.ok() && lseek(file->get(), 0, SEEK_END) > kLargestRefusalFile)
    rename(path_.c_str(), older_path().c_str());
}

std::vector<v1::Event> RefusalFile::RetainedIn(const Path& path) const {
  std::vector<v1::Event> events;
  const Time cutoff = clock_.Now() - retention_;
  for (const std::string& line : Split(ReadFile(path).value_or(""), '\n')) {
    v1::Event event;
    if (event.ParseFromString(Base64Decode(line).value_or("")) &&
        core::FromTimestamp(event.time()) > cutoff) {
      events.push_back(std::move(event));
    }
  }
  return events;
}

std::vector<v1::Event> RefusalFile::Recent() const {
  // Without the lock, so that reading never holds up a call; at worst it misses a rotation's entries once.
  std::vector<v1::Event> events = RetainedIn(older_path());
  std::ranges::move(RetainedIn(path_), std::back_inserter(events));
  std::ranges::reverse(events);
  return events;
}

Status RefusalFile::Expire() {
  const std::lock_guard lock(mutex_);
  for (const Path& path : {older_path(), path_}) {
    std::string kept;
    for (const v1::Event& event : RetainedIn(path)) kept += RefusalLine(event);
    RETURN_IF_ERROR(kept.empty() ? RemovePath(path) : WriteFileAtomically(path, kept));
  }
  return OkStatus();
}

}  // namespace tutti::live
