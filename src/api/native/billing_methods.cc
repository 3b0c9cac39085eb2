#include "api/native/billing_methods.h"

#include "api/transport/slow_query.h"
#include "cloud/billing/bills.h"
#include "cloud/billing/prices.h"
#include "tutti/v1/database_password.pb.h"

namespace tutti::api {

void AddBillingMethods(MethodTable& table, ThreadPool& threads) {
  table
      .Query<v1::GetPricesRequest>("tutti.v1.PriceService.GetPrices", Permission::kSignedIn,
                                   billing::GetPrices)
      .At("GET", "/tutti/v1/projects/{project}/prices")
      .At("GET", "/tutti/v1/prices");
  table
      .Mutation<v1::SetPricesRequest>("tutti.v1.PriceService.SetPrices", Permission::kAdministrator,
                                      billing::SetPrices)
      .At("POST", "/tutti/v1/projects/{project}/prices", "*")
      .At("POST", "/tutti/v1/prices", "*");
  table
      .Async<v1::GetBillRequest>("tutti.v1.BillService.GetBill", Permission::kSignedIn,
                                 SlowQuery(table.cloud(), threads, billing::GetBill))
      .At("GET", "/tutti/v1/projects/{project}/bill");
  table
      .Async<v1::ListBillsRequest>("tutti.v1.BillService.ListBills", Permission::kSignedIn,
                                   SlowQuery(table.cloud(), threads, billing::ListBills))
      .At("GET", "/tutti/v1/projects/{project}/bills")
      .At("GET", "/tutti/v1/bills");
}

void AddDatabasePasswordMethods(MethodTable& table, ThreadPool& threads,
                                secrets::DatabasePassword& password) {
  const auto rotate = [&password](core::Reader& reader, const v1::RotateDatabasePasswordRequest& /*request*/)
      -> StatusOr<v1::RotateDatabasePasswordResponse> {
    v1::RotateDatabasePasswordResponse response;
    ASSIGN_OR_RETURN(*response.mutable_user(), password.Rotate(reader.caller()));
    return response;
  };
  // Not a Mutation, as it talks to the database between its commits.
  table
      .Async<v1::RotateDatabasePasswordRequest>("tutti.v1.DatabasePasswordService.RotateDatabasePassword",
                                                Permission::kAdministrator,
                                                SlowQuery(table.cloud(), threads, rotate))
      .At("POST", "/tutti/v1/database-password:rotate", "*");
}

}  // namespace tutti::api
