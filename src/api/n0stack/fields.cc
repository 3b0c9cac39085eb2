#include "api/n0stack/fields.h"

#include <array>
#include <vector>

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/cloud.h"
#include "cloud/core/timestamps.h"

namespace tutti::api::n0 {
namespace {

bool IsSet(const core::Message& message, std::string_view name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(std::string(name));
  const auto& access = *message.GetReflection();
  return field->is_repeated() ? access.FieldSize(message, field) > 0 : access.HasField(message, field);
}

std::string DescribeProgress(const v1::Operation::Progress& progress) {
  const std::string total = progress.total_bytes() > 0 ? " of " + FormatSize(progress.total_bytes()) : "";
  return fmt::format("{}: {}{}", progress.stage(), FormatSize(progress.done_bytes()), total);
}

}  // namespace

int StateOf(v1::Phase phase, std::string_view verb,
            std::initializer_list<std::pair<std::string_view, int>> states) {
  if (phase == v1::READY) return kAvailableState;
  if (phase == v1::FAILED) return kFailedState;
  if (phase == v1::DELETING) return kDeletingState;
  for (const auto& [known, state] : states) {
    if (known == verb) return state;
  }
  return kCreatingState;
}

::n0stack::protobuf::Operation ShowOperation(core::Reader& reader, const core::Message& resource) {
  core::Resource current(reader.cloud().kinds().Of(resource.GetDescriptor()), resource);
  reader.cloud().changes().AddProgress(current);
  const records::CommonStatus status = current.status();
  const v1::Operation& operation = status.operation();

  ::n0stack::protobuf::Operation shown;
  if (operation.has_request()) *shown.mutable_operation_request() = operation.request();
  if (operation.has_lease()) {
    *shown.mutable_locked_until() = operation.lease().expire_time();
    shown.set_is_disabled_cancel(operation.lease().cancel_disabled());
    if (reader.caller().RequireOperator("").ok()) shown.set_proposing_peer_token(operation.lease().holder());
  }
  const auto add_line = [&](const google::protobuf::Timestamp& time, const std::string& message) {
    auto& line = *shown.add_logs();
    *line.mutable_ts() = time;
    line.set_message(message);
  };
  for (const v1::Operation::LogEntry& entry : operation.log()) add_line(entry.time(), entry.message());
  if (operation.has_progress()) {
    add_line(core::ToTimestamp(reader.now()), DescribeProgress(operation.progress()));
  }
  return shown;
}

core::LeaseRequest LeaseRequestOf(const ::n0stack::protobuf::ProposeOperationRequest& request) {
  return {.holder = request.proposing_peer_token(),
          .length = std::chrono::seconds(request.lock_for_seconds()),
          .log_message = request.log_message(),
          .cancel_disabled = request.is_disabled_cancel()};
}

Pairs StoredAnnotations(Pairs annotations) {
  annotations.erase(kFailureAnnotation);
  annotations.erase(kPendingAnnotation);
  return annotations;
}

Status RequireEditor(const core::Reader& reader, std::string_view project) {
  return reader.caller().Require(v1::EDITOR, project.empty() ? core::kDefaultProject : project);
}

Status RefuseOutputFields(const core::Message& sent, FieldNames fields) {
  for (const std::string_view field : fields) {
    if (IsSet(sent, field)) return InvalidArgument("{} is read-only; leave it out", field);
  }
  return OkStatus();
}

StatusOr<Mask> Mask::Read(const google::protobuf::FieldMask* mask, const core::Message& sent,
                          FieldNames writable) {
  std::vector<std::string> allowed = {"annotations", "labels"};
  allowed.insert(allowed.end(), writable.begin(), writable.end());
  Mask result;
  if (mask == nullptr) {
    std::ranges::copy_if(allowed, std::inserter(result.fields_, result.fields_.end()),
                         [&](const std::string& field) { return IsSet(sent, field); });
    return result;
  }
  for (const std::string& path : mask->paths()) {
    if (std::ranges::count(allowed, path) == 0) {
      const bool known = sent.GetDescriptor()->FindFieldByName(path.substr(0, path.find('.'))) != nullptr;
      return InvalidArgument("update_mask names {}, which is {}; it can name only these, each as a whole: {}",
                             Quote(path), known ? "read-only" : "unknown", Join(allowed, ", "));
    }
    result.fields_.insert(path);
  }
  return result;
}

std::string WithOwnFieldNames(std::string text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kNames = {{
      {"spec.source.url", "source_url"},
      {"source.url", "source_url"},
      {"spec.source.volume", "source_block_storage_name"},
      {"source.checksum", "the annotation tutti/checksum"},
      {"size_bytes", "bytes"},
      {"spec.ipv", "ipv"},
      {"spec.mac_address", "hardware_address"},
      {"spec.network", "network_name"},
      {"spec.cores", "cpu_core"},
      {"spec.memory_bytes", "memory_bytes"},
      {"spec.volumes", "block_storage_names"},
      {"spec.ports", "nics"},
      {"spec.smbios_uuid", "uuid"},
      {"spec.authorized_accounts", "authorized_user_names"},
  }};
  for (const auto& [native, own] : kNames) text = ReplaceAll(text, native, own);
  return text;
}

}  // namespace tutti::api::n0
