// Registers the RPCs of one n0stack service, and holds those that are the same for every kind.
#pragma once

#include <google/protobuf/empty.pb.h>

#include <string>

#include "api/n0stack/fields.h"
#include "api/transport/method_table.h"
#include "base/strings.h"

namespace tutti::api::n0 {

// `R` is the native kind, and `Shown` is its n0stack message.
template <class R, class Shown>
class Service {
 public:
  using Show = StatusOr<Shown> (*)(core::Reader&, const R&);
  using ProposeRequest = ::n0stack::protobuf::ProposeOperationRequest;

  // `field` is the kind in snake case: "block_storage".
  Service(MethodTable& table, std::string field, Show show)
      : table_(table), field_(std::move(field)), show_(show) {}

  // Routes. Creations and updates have the project and name inside the resource.
  std::string Collection() const { return Under("project"); }
  std::string Item() const { return Collection() + "/{name}"; }
  std::string NewItem() const { return Under(field_ + ".project"); }

  // Any RPC. In `rpc`, "*" stands for the kind's name.
  template <class Request, class Response>
  Method& Query(std::string_view rpc, Permission permission,
                StatusOr<Response> (*query)(core::Reader&, const Request&)) {
    return table_.Query<Request>(FullName(rpc), permission, query).Styled(kJson);
  }
  template <class Request, class Rule>
  Method& Mutation(std::string_view rpc, Permission permission, Rule rule) {
    const auto reworded = [rule](core::Transaction& txn, const Request& request) {
      auto result = rule(txn, request);
      if (!result.ok())
        result = Status(result.status().code(), WithOwnFieldNames(MessageOf(result.status())));
      return result;
    };
    return table_.Mutation<Request>(FullName(rpc), permission, reworded).Styled(kJson);
  }

  // An RPC that answers with the resource as `rule` has left it.
  template <class Request>
  Method& Change(std::string_view rpc, StatusOr<R> (*rule)(core::Transaction&, const Request&),
                 Permission permission = Permission::kEditor) {
    return Mutation<Request>(
        rpc, permission,
        [rule, show = show_](core::Transaction& txn, const Request& request) -> StatusOr<Shown> {
          ASSIGN_OR_RETURN(const R changed, rule(txn, request));
          return show(txn, changed);
        });
  }

  template <class Request>
  void Create(StatusOr<R> (*rule)(core::Transaction&, const Request&)) {
    Change("Create*", rule).At("POST", NewItem(), field_);
  }

  template <class Request>
  void Update(StatusOr<R> (*rule)(core::Transaction&, const Request&)) {
    Change("Update*", rule).At("PATCH", NewItem() + "/{" + field_ + ".name}", field_);
  }

  template <class Request>
  void Get() {
    const auto get = [show = show_](core::Reader& reader, const Request& request) -> StatusOr<Shown> {
      ASSIGN_OR_RETURN(const R found, reader.Get<R>(KeyIn(request)));
      return show(reader, found);
    };
    table_.Query<Request>(FullName("Get*"), Permission::kSignedIn, get).Styled(kJson).At("GET", Item());
  }

  template <class Request, class Response>
  void List(Shown* (Response::*add)()) {
    const auto list = [add, show = show_](core::Reader& reader,
                                          const Request& request) -> StatusOr<Response> {
      ASSIGN_OR_RETURN(const std::vector<R> all, reader.List<R>(request.project()));
      Response response;
      for (const R& resource : all) {
        StatusOr<Shown> shown = show(reader, resource);
        if (absl::IsNotFound(shown.status())) continue;  // It has gone since the list was read.
        ASSIGN_OR_RETURN(*(response.*add)(), std::move(shown));
      }
      return response;
    };
    table_.Query<Request>(FullName("List*s"), Permission::kSignedIn, list)
        .Styled(kJson)
        .At("GET", Collection());
  }

  template <class Request>
  void Delete(Status (*rule)(core::Transaction&, const core::Key&) = DeleteResource) {
    const auto remove = [rule](core::Transaction& txn,
                               const Request& request) -> StatusOr<google::protobuf::Empty> {
      RETURN_IF_ERROR(rule(txn, KeyIn(request)));
      return google::protobuf::Empty();
    };
    Mutation<Request>("Delete*", Permission::kEditor, remove).At("DELETE", Item());
  }

  template <class Request>
  void Cancel(StatusOr<R> (*rule)(core::Transaction&, const Request&) = CancelOwnOperation<Request>) {
    Change("Cancel*Operation", rule).At("POST", Item() + ":cancel", "*");
  }

  void Propose(StatusOr<R> (*rule)(core::Transaction&, const ProposeRequest&) = LeaseOwnOperation) {
    Change("Propose*Operation", rule, Permission::kOperator);
  }

  template <class Request>
  static core::Key KeyIn(const Request& request) {
    return core::KeyFor<R>(request.project(), request.name());
  }

  template <class Request>
  static StatusOr<R> CancelOwnOperation(core::Transaction& txn, const Request& request) {
    ASSIGN_OR_RETURN(const core::Resource cancelled, core::CancelOperation(txn, KeyIn(request)));
    return cancelled.as<R>();
  }

  static StatusOr<R> LeaseOwnOperation(core::Transaction& txn, const ProposeRequest& request) {
    ASSIGN_OR_RETURN(const core::Resource leased,
                     core::LeaseOperation(txn, KeyIn(request), LeaseRequestOf(request)));
    return leased.as<R>();
  }

 private:
  static constexpr JsonStyle kJson{.camel_case = false, .zero_values = false};

  static Status DeleteResource(core::Transaction& txn, const core::Key& key) {
    return txn.Delete(key).status();
  }

  std::string Under(const std::string& project) const {
    return fmt::format("/api/infra/v1alpha/projects/{{{}}}/{}s", project, field_);
  }

  static std::string FullName(std::string_view rpc) {
    const auto& kind = *Shown::descriptor();
    return fmt::format("{}Service.{}", kind.full_name(), ReplaceAll(rpc, "*", kind.name()));
  }

  MethodTable& table_;
  const std::string field_;
  const Show show_;
};

}  // namespace tutti::api::n0
