// The parsers of src/cloud/core, src/store and src/live/audit.
#include "cloud/core/audit.h"
#include "cloud/core/labels.h"
#include "cloud/core/layout.h"
#include "cloud/core/update_mask.h"
#include "live/audit/refusal_file.h"
#include "parsers/cloud.h"
#include "store/etcd/settings.h"
#include "tutti/v1/compute.pb.h"
#include "tutti/v1/project.pb.h"

namespace tutti::fuzz {
namespace {

core::Reader ReaderOfAll() { return {TheCloud(), core::Caller::LocalAdministrator()}; }

bool CheckSelector(const std::string& input) {
  const StatusOr<core::Selector> selector = core::Selector::Parse(input);
  if (!Accepted(selector)) return false;
  v1::Metadata metadata;
  (*metadata.mutable_labels())["tier"] = "web";
  (*metadata.mutable_labels())["test"] = "";
  bool matches_each = true;
  for (const std::string& term : Split(input, ','))
    matches_each &= Must(core::Selector::Parse(term)).Matches(metadata);
  Require(selector->Matches(metadata) == matches_each, "a selector asks for all its terms");
  return true;
}

bool CheckStoreKey(const std::string& input) {
  if (const std::optional<core::Key> target = core::layout::LinkedTo(input))
    Require(input.find(target->Path()) != std::string::npos, "a link names its target");
  const std::optional<core::Key> key = core::Key::FromPath(input);
  if (!key) return false;
  Require(key->Path() == input, "a key has one path");
  Require(core::layout::LinkedTo(core::layout::HoldersOf(*key) + "vm/p/n") == key,
          "a link leads to its target");
  return true;
}

StatusOr<core::Page> PageOfProjects(const std::string& token) {
  return ReaderOfAll().ListAny(v1::Project::descriptor(), {.page_size = 1, .page_token = token});
}

bool CheckPageToken(const std::string& input) {
  const StatusOr<core::Page> page = PageOfProjects(input);
  if (!Accepted(page)) return false;
  Require(page->items.size() == 1 && page->items[0].metadata().name() == (input.empty() ? "default" : "lab"),
          "only the token that was given out leads on");
  return true;
}

bool CheckEventToken(const std::string& input) {
  struct NoRefusals final : core::RefusalLog {
    void Append(const v1::Event& /*event*/) override {}
    std::vector<v1::Event> Recent() const override { return {}; }
  };
  v1::ListEventsRequest request;
  request.set_all_projects(true);
  request.set_page_size(1);
  request.set_page_token(input);
  core::Reader reader = ReaderOfAll();
  const StatusOr<v1::ListEventsResponse> page = core::ListEvents(reader, NoRefusals(), request);
  if (!Accepted(page)) return false;
  Require(input.empty() || page->next_page_token() < input, "paging goes back in time");
  return true;
}

std::string Ticket() {
  return TheCloud().links().Sign("upload", "volume/lab/a", FromUnixSeconds(4'000'000'000));
}

bool CheckTicket(const std::string& input) {
  const bool taken = Accepted(TheCloud().links().Check("upload", input));
  Require(taken == (input == Ticket()), "only the signed ticket counts");
  return taken;
}

bool CheckUpdateMask(const std::string& input) {
  v1::Vm stored;
  stored.mutable_metadata()->set_uid("kept");
  stored.mutable_status()->set_reason("kept");
  stored.mutable_spec()->set_user_data("secret");
  v1::Vm wanted;
  wanted.mutable_metadata()->set_uid("forged");
  wanted.mutable_status()->set_reason("forged");
  wanted.mutable_spec()->set_cores(2);
  const bool taken = Accepted(core::ApplyUpdateMask(wanted, Split(input, ','), stored));
  Require(stored.metadata().uid() == "kept" && stored.status().reason() == "kept",
          "no mask writes what is ours");
  return taken;
}

bool CheckRecord(const std::string& input) {
  const core::Kind& kind = TheCloud().kinds().Of(v1::Project::descriptor());
  const StatusOr<core::Resource> resource = core::Resource::Decode(kind, input);
  if (!Accepted(resource)) return false;
  Require(Must(core::Resource::Decode(kind, resource->Encode())).key() == resource->key(),
          "a record is read as it was written");
  return true;
}

v1::Event RefusalAt(int64_t seconds) {
  v1::Event event;
  event.mutable_time()->set_seconds(seconds);
  event.mutable_time()->set_nanos(1);
  return event;
}

// The input is both the start of the file and, so that the fuzzer need not find Base64, its last entry.
bool CheckRefusals(const std::string& input) {
  struct StoppedClock final : Clock {
    Time Now() const override { return FromUnixSeconds(1'800'000'000); }
  };
  const StoppedClock stopped{};
  live::RefusalFile file(ScratchFile("refusals.log", input + "\n" + Base64Encode(input)), stopped, 24h);
  const size_t found = file.Recent().size();
  file.Append(RefusalAt(1'800'000'000));
  Require(file.Recent().size() == found + 1, "no line spoils the next");
  Must(file.Expire());
  Require(file.Recent().size() == found + 1, "what is recent does not expire");
  return found > 0;
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  return {
      {"selector", CheckSelector, {"tier==web, test", "tier!=db,!old"}},
      {"store-key", CheckStoreKey, {"volume/default/data", "child/pool/a"}},
      {"page-token", CheckPageToken, {Must(PageOfProjects("")).next_page_token}},
      {"event-token", CheckEventToken, {"ffffffffffffffff-00"}},
      {"ticket", CheckTicket, {Ticket()}},
      {"update-mask", CheckUpdateMask, {"spec.cores,metadata.labels", "*", "spec"}},
      {"record", CheckRecord, {Must(PageOfProjects("")).items[0].Encode()}},
      {"etcd-url", CheckRoundTrip<store::EtcdUrl>, {"etcd://a:1,etcd://[::1]/lab", "etcd+http://127.0.0.1"}},
      {"refusals",
       CheckRefusals,
       {RefusalAt(INT64_MAX).SerializeAsString(),
        "cut\n" + Base64Encode(RefusalAt(1'799'999'999).SerializeAsString())}},
  };
}

}  // namespace tutti::fuzz
