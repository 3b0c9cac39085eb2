#include "api/hcc/billing/bill_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "api/hcc/metadata.h"
#include "api/hcc/units.h"
#include "base/strings.h"
#include "cloud/billing/items.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/network_edge.pb.h"
#include "tutti/v1/node.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::hcc {
namespace {

using Json = nlohmann::json;

// The lines of one resource.
class Billed {
 public:
  void Add(const v1::Bill::Line& line) { lines_.push_back(&line); }
  const v1::Bill::Line& any() const { return *lines_.front(); }

  // Each over the items whose names start with `prefix`.
  const v1::Bill::Line* Find(std::string_view prefix) const {
    for (const v1::Bill::Line* line : lines_) {
      if (line->item().starts_with(prefix)) return line;
    }
    return nullptr;
  }
  double Quantity(std::string_view prefix) const {
    return Find(prefix) != nullptr ? Find(prefix)->quantity() : 0;
  }
  int64_t Amount(std::string_view prefix) const {
    int64_t sum = 0;
    for (const v1::Bill::Line* line : lines_) sum += line->item().starts_with(prefix) ? line->amount() : 0;
    return sum;
  }

 private:
  std::vector<const v1::Bill::Line*> lines_;
};

// "1d 2h 3m 4s".
std::string UptimeText(double days) {
  const int64_t seconds = std::llround(days * 86'400'000) / 1000;
  return fmt::format("{}d {}h {}m {}s", seconds / 86'400, seconds / 3600 % 24, seconds / 60 % 60,
                     seconds % 60);
}

// "100Mbps" or "2.5Gbps". The priced speed stands in for a card whose own is no longer known.
std::string NicSpeedText(const v1::Bill::Line* nic, int64_t card_mbps) {
  if (nic == nullptr) return "";
  const int64_t mbps =
      card_mbps > 0 ? card_mbps : ParseInt(nic->item().substr(billing::kNicPrefix.size())).value_or(0);
  return mbps < 1000 ? fmt::format("{}Mbps", mbps)
                     : fmt::format("{:g}Gbps", static_cast<double>(mbps) / 1000);
}

// "1.50MB".
std::string TrafficText(double amount) {
  for (const char* unit : {"KB", "MB", "GB"}) {
    if (amount < 1024) return fmt::format("{:.2f}{}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.2f}TB", amount);
}

class DetailWriter {
 public:
  DetailWriter(core::Reader& reader, const network::FloatingPool& pool, const v1::Bill& bill,
               std::string period)
      : reader_(reader), pool_(pool), bill_(bill), period_(std::move(period)) {}

  Status Add(const Billed& billed) {
    const v1::Bill::Line& line = billed.any();
    ASSIGN_OR_RETURN(std::optional<core::Resource> live, Load(line.kind(), line.name()));
    if (live && live->metadata().uid() != line.uid()) live.reset();
    const std::string name = live ? ShownName(live->metadata()) : line.name() + " (Deleted)";

    if (billed.Find(billing::kRunning) != nullptr || billed.Find(billing::kNicPrefix) != nullptr ||
        billed.Find(billing::kMemory) != nullptr) {
      AddMachine(billed, name, live);
    }
    if (billed.Find(billing::kTraffic) != nullptr) {
      Append("server", {{"name", name}, {"network_traffic", TrafficText(billed.Quantity(billing::kTraffic))}},
             {{"server_uuid", line.uid()}, {"charge_traffic", billed.Amount(billing::kTraffic)}});
    }
    if (billed.Find(billing::kSsd) != nullptr || billed.Find(billing::kHdd) != nullptr)
      AddDisk(billed, name, live);
    if (billed.Find(billing::kNetwork) != nullptr) AddSubnet(billed, name, live);
    return billed.Find(billing::kFloatingIp) != nullptr ? AddAdaptiveIp(billed, live) : OkStatus();
  }

  std::string Finish(const std::string& date) {
    result_["date"] = date;
    result_["group_id"] = bill_.project_number();
    return result_.dump();
  }

 private:
  // Callers compare the uid, which also keeps out a later project of the same name.
  StatusOr<std::optional<core::Resource>> Load(const std::string& kind, const std::string& name) {
    if (name.empty()) return std::optional<core::Resource>();
    return reader_.Load({kind, kind == "node" ? "" : bill_.project(), name});
  }

  template <class R>
  static const R& AsOrBlank(const std::optional<core::Resource>& resource) {
    const R* const typed = resource ? dynamic_cast<const R*>(&resource->message()) : nullptr;
    return typed != nullptr ? *typed : R::default_instance();
  }

  void Append(const std::string& noun, Json description, Json charges) {
    charges["group_id"] = bill_.project_number();
    charges["date"] = period_;
    Json& element = result_["detail_" + noun].emplace_back();
    element[noun] = std::move(description);
    element[noun + "_bill"] = std::move(charges);
  }

  void AddMachine(const Billed& billed, const std::string& name, const std::optional<core::Resource>& live) {
    const double days = billed.Quantity(billing::kRunning);
    const auto average = [&](const char* item) {
      return days > 0 ? std::llround(billed.Quantity(item) / days) : 0;
    };
    const int64_t card_mbps = AsOrBlank<v1::Node>(live).status().nic_mbps();
    Append("node",
           {{"uuid", billed.any().uid()},
            {"kind", billed.any().kind()},
            {"name", name},
            {"cpu_cores", average(billing::kCore)},
            {"memory", average(billing::kMemory)},
            {"nic_speed", NicSpeedText(billed.Find(billing::kNicPrefix), card_mbps)},
            {"uptime", UptimeText(days)}},
           {{"node_uuid", billed.any().uid()},
            {"charge_cpu", billed.Amount(billing::kCore) + billed.Amount(billing::kSizePrefix)},
            {"charge_memory", billed.Amount(billing::kMemory)},
            {"charge_nic", billed.Amount(billing::kNicPrefix)}});
  }

  void AddDisk(const Billed& billed, const std::string& name, const std::optional<core::Resource>& live) {
    const v1::VolumeSpec& volume = AsOrBlank<v1::Volume>(live).spec();
    std::string usage = billed.any().kind();
    if (usage == "volume") usage = !live ? "" : volume.source().image().empty() ? "data" : "os";
    int64_t bytes = 0;
    if (live) {
      for (const auto& [amount, count] : live->record.footprint())
        bytes += amount.ends_with("_bytes") ? count : 0;
    }
    Append("volume",
           {{"uuid", billed.any().uid()},
            {"name", name},
            {"pool", volume.pool() + AsOrBlank<v1::Image>(live).spec().pool()},
            {"usage_type", usage},
            {"disk_type", billed.Find(billing::kSsd) != nullptr ? "SSD" : "HDD"},
            {"disk_size", ToGiB(bytes)}},
           {{"volume_uuid", billed.any().uid()},
            {"charge_ssd", billed.Amount(billing::kSsd)},
            {"charge_hdd", billed.Amount(billing::kHdd)}});
  }

  void AddSubnet(const Billed& billed, const std::string& name, const std::optional<core::Resource>& live) {
    const auto& network = AsOrBlank<v1::Network>(live);
    const std::string& range = network.spec().ipv4_cidr();
    Append("subnet",
           {{"subnet_name", name},
            {"domain_name", network.spec().dns_domain()},
            {"network_ip", range.substr(0, range.find('/'))},
            {"gateway_ip", network.spec().ipv4_gateway()}},
           {{"subnet_uuid", billed.any().uid()}, {"charge_subnet", billed.Amount(billing::kNetwork)}});
  }

  Status AddAdaptiveIp(const Billed& billed, const std::optional<core::Resource>& live) {
    const auto& floating = AsOrBlank<v1::FloatingIp>(live);
    const std::vector<std::string> owner = Split(floating.metadata().owner(), '/');
    ASSIGN_OR_RETURN(const auto server,
                     Load("server", owner.size() == 2 && owner[0] == "server" ? owner[1] : ""));
    ASSIGN_OR_RETURN(const auto port, Load("port", floating.spec().port()));
    ASSIGN_OR_RETURN(const auto network, Load("network", floating.spec().network()));
    // One that belongs to no server stands for itself.
    const std::string name = server ? ShownName(server->metadata()) : billed.any().name();
    const StatusOr<IpAddress> address = IpAddress::Parse(floating.spec().address());
    Append("adaptive_ip",
           {{"server_name", name + (live ? "" : " (AdaptiveIP Deleted)")},
            {"public_ip", address.ok() ? pool_.PublicOf(*address).ToString() : ""},
            {"private_ip", AsOrBlank<v1::Port>(port).spec().ipv4_address()},
            {"private_gateway", AsOrBlank<v1::Network>(network).spec().ipv4_gateway()}},
           {{"server_uuid", server ? server->metadata().uid() : billed.any().uid()},
            {"charge_adaptiveip", billed.Amount(billing::kFloatingIp)}});
    return OkStatus();
  }

  core::Reader& reader_;
  const network::FloatingPool& pool_;
  const v1::Bill& bill_;
  const std::string period_;
  Json result_ = {{"detail_node", nullptr},
                  {"detail_server", nullptr},
                  {"detail_subnet", nullptr},
                  {"detail_adaptive_ip", nullptr},
                  {"detail_volume", nullptr}};
};

}  // namespace

std::string BillingDataJson(std::span<const v1::Bill> bills, size_t date_length) {
  Json rows;  // It stays null if there are none, as the original's does.
  for (const v1::Bill& bill : bills) {
    rows.push_back({{"date", bill.first_day().substr(0, date_length)},
                    {"group_id", bill.project_number()},
                    {"group_name", bill.project()},
                    {"charge_node", bill.compute()},
                    {"charge_server", bill.traffic()},
                    {"charge_network", bill.network()},
                    {"charge_volume", bill.storage()}});
  }
  return rows.dump();
}

StatusOr<std::string> BillingDetailJson(core::Reader& reader, const network::FloatingPool& pool,
                                        const v1::Bill& bill, const std::string& date, size_t date_length) {
  DetailWriter writer(reader, pool, bill, bill.first_day().substr(0, date_length));
  for (int i = 0; i < bill.lines_size();) {
    Billed billed;
    const std::string& uid = bill.lines(i).uid();
    for (; i < bill.lines_size() && bill.lines(i).uid() == uid; ++i) billed.Add(bill.lines(i));
    RETURN_IF_ERROR(writer.Add(billed));
  }
  return writer.Finish(date);
}

}  // namespace tutti::api::hcc
