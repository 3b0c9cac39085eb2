#include "api/http/handler.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tutti::http {
namespace {

class OpenFileSource final : public BodySource {
 public:
  OpenFileSource(Fd file, uint64_t size) : file_(std::move(file)), size_(size) {}

  uint64_t size() const override { return size_; }

  Status ReadAt(uint64_t offset, std::span<char> buffer) override {
    while (!buffer.empty()) {
      const ssize_t got = pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return ErrnoError(errno, "cannot read the file");
      if (got == 0) return Internal("the file shrank while it was being sent");
      buffer = buffer.subspan(got);
      offset += got;
    }
    return OkStatus();
  }

 private:
  Fd file_;
  uint64_t size_;
};

std::string ContentTypeOf(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kTypes = {{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".json", "application/json"},
      {".svg", "image/svg+xml"},
      {".png", "image/png"},
      {".ico", "image/x-icon"},
      {".ttf", "font/ttf"},
      {".woff", "font/woff"},
      {".woff2", "font/woff2"},
  }};
  for (const auto& [suffix, type] : kTypes) {
    if (name.ends_with(suffix)) return std::string(type);
  }
  return "application/octet-stream";
}

}  // namespace

StatusOr<std::unique_ptr<BodySource>> FileSource(Fd file) {
  struct stat facts {};
  if (fstat(file.get(), &facts) != 0) return ErrnoError(errno, "cannot examine the file");
  if (!S_ISREG(facts.st_mode)) return NotFound("there is no such file");
  return std::make_unique<OpenFileSource>(std::move(file), facts.st_size);
}

Handler StaticFiles(std::string prefix, std::string directory) {
  return
      [prefix = std::move(prefix), root = std::move(directory)](const Request& request) -> StatusOr<Reply> {
        const std::string name = "/" + request.path.substr(prefix.size());
        // This refuses ".." along with hidden files.
        if (name.find("/.") != std::string::npos) return NotFound("there is no such file");
        Fd file(open((root + name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (!file.valid()) return NotFound("there is no such file");
        ASSIGN_OR_RETURN(std::unique_ptr<BodySource> source, FileSource(std::move(file)));
        return Download{.headers = {{"Content-Type", ContentTypeOf(name)}, {"Cache-Control", "max-age=300"}},
                        .source = std::move(source)};
      };
}

void Routes::Add(std::string method, std::string prefix, Handler handler) {
  routes_.push_back({std::move(method), std::move(prefix), std::move(handler)});
}

const Handler* Routes::Find(const Request& request) const {
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  const Route* best = nullptr;
  for (const Route& route : routes_) {
    if (route.method != method || !request.path.starts_with(route.prefix)) continue;
    if (best == nullptr || route.prefix.size() > best->prefix.size()) best = &route;
  }
  return best == nullptr ? nullptr : &best->handler;
}

}  // namespace tutti::http
