// `bill` and `price`.
#include "cli/commands/billing.h"

#include "base/strings.h"
#include "cli/frame/session.h"
#include "cli/text/csv.h"
#include "tutti/v1/billing.pb.h"

namespace tutti::cli {
namespace {

Flag DefaultPricesFlag() {
  return {"defaults", "", "The default prices, which a project has for each item with no price of its own."};
}

template <class Request>
StatusOr<Request> PriceRequest(const Session& session, const Arguments& arguments) {
  Request request;
  request.set_defaults(arguments.IsOn("defaults"));
  if (!request.defaults()) request.set_project(session.project());
  if (request.defaults() && arguments.Has("project"))
    return InvalidArgument("give --project or --defaults, not both");
  return request;
}

Status PrintPrices(Session& session, const StatusOr<v1::Prices>& prices) {
  RETURN_IF_ERROR(prices);
  std::vector<Row> rows = {{"ITEM", "PRICE", "PER", "SET FOR"}};
  for (const v1::Price& price : prices->prices())
    rows.push_back(
        {price.item(), price.price(), price.unit(), price.own() ? "project " + prices->project() : "all"});
  return session.printer().One(*prices, FormatTable(rows));
}

Status RunPriceList(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto request, PriceRequest<v1::GetPricesRequest>(session, arguments));
  return PrintPrices(session, session.client().Call<v1::Prices>("GetPrices", request));
}

Status RunPriceSet(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(auto request, PriceRequest<v1::SetPricesRequest>(session, arguments));
  RETURN_IF_ERROR(ReadPrices(arguments, *request.mutable_prices()));
  return PrintPrices(session, session.client().Call<v1::Prices>("SetPrices", request));
}

Status RunPriceUnset(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(auto request, PriceRequest<v1::SetPricesRequest>(session, arguments));
  for (const std::string& item : arguments.operands) (*request.mutable_prices())[Printable(item)] = "";
  return PrintPrices(session, session.client().Call<v1::Prices>("SetPrices", request));
}

template <class Request>
StatusOr<Request> BillRequest(const Session& session, const Arguments& arguments) {
  Request request;
  request.set_project(session.project());
  request.set_start(Printable(arguments.Operand(0)));
  request.set_end(Printable(arguments.Operand(1)));
  if (arguments.Has("project-number")) {
    request.set_project_number(ParseInt(arguments.Value("project-number")).value_or(0));
    if (request.project_number() < 1)
      return InvalidArgument("--project-number must be a whole number above zero");
  }
  return request;
}

Status RunItemisedBill(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto request, BillRequest<v1::GetBillRequest>(session, arguments));
  ASSIGN_OR_RETURN(const auto bill, session.client().Call<v1::Bill>("GetBill", request));
  const auto quantity = [](const v1::Bill::Line& line) { return fmt::format("{:.3f}", line.quantity()); };
  if (arguments.IsOn("csv")) {
    // With no row for the total, so that the last column can be summed.
    std::vector<Row> rows = {
        {"project", "first_day", "last_day", "kind", "name", "uid", "item", "quantity", "unit", "amount"}};
    for (const v1::Bill::Line& line : bill.lines()) {
      rows.push_back({bill.project(), bill.first_day(), bill.last_day(), line.kind(), line.name(), line.uid(),
                      line.item(), quantity(line), line.unit(), std::to_string(line.amount())});
    }
    return session.printer().Text(FormatCsv(rows));
  }
  std::vector<Row> rows = {{"KIND", "NAME", "ITEM", "QUANTITY", "UNIT", "AMOUNT"}};
  for (const v1::Bill::Line& line : bill.lines())
    rows.push_back(
        {line.kind(), line.name(), line.item(), quantity(line), line.unit(), std::to_string(line.amount())});
  return session.printer().One(
      bill, fmt::format("{}\nTotal for project {} from {} to {} ({}): {}\n", FormatTable(rows),
                        bill.project(), bill.first_day(), bill.last_day(), bill.time_zone(), bill.total()));
}

Status RunBillTotals(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(auto request, BillRequest<v1::ListBillsRequest>(session, arguments));
  request.set_all_projects(arguments.IsOn("all-projects"));
  auto period = v1::ListBillsRequest::MONTH;
  if (!v1::ListBillsRequest::Period_Parse(ToUpper(arguments.Value("by", "month")), &period))
    return InvalidArgument("--by: {} is not one of day, month, year", Quote(arguments.Value("by")));
  request.set_period(period);
  ASSIGN_OR_RETURN(const auto response, session.client().Call<v1::ListBillsResponse>("ListBills", request));
  std::vector<Row> rows = {
      {"project", "number", "first_day", "last_day", "compute", "storage", "network", "traffic", "total"}};
  for (const v1::Bill& bill : response.bills()) {
    rows.push_back(
        {bill.project(), std::to_string(bill.project_number()), bill.first_day(), bill.last_day()});
    for (const int64_t amount :
         {bill.compute(), bill.storage(), bill.network(), bill.traffic(), bill.total()})
      rows.back().push_back(std::to_string(amount));
  }
  if (arguments.IsOn("csv")) return session.printer().Text(FormatCsv(rows));
  return session.printer().for_people() ? session.printer().Rows(std::move(rows))
                                        : session.printer().One(response);
}

Status RunBill(Session& session, const Arguments& arguments) {
  if (arguments.IsOn("csv") && !session.printer().for_people())
    return InvalidArgument("give --csv or --output, not both");
  const bool totals = arguments.Has("by") || arguments.IsOn("all-projects");
  return totals ? RunBillTotals(session, arguments) : RunItemisedBill(session, arguments);
}

}  // namespace

Status ReadPrices(const Arguments& arguments, google::protobuf::Map<std::string, std::string>& prices) {
  for (const std::string& operand : arguments.operands) {
    const std::vector<std::string> parts = Split(Printable(operand), '=');
    if (parts.size() != 2 || Trim(parts[1]).empty())
      return InvalidArgument("write {} as ITEM=PRICE, such as core=100", Quote(operand));
    if (!prices.insert({parts[0], parts[1]}).second)
      return InvalidArgument("{} is given twice", Quote(parts[0]));
  }
  return OkStatus();
}

Command BillCommand() {
  return {
      .summary =
          "Shows what a project owes. START and END are years, months or days; the default is this month.",
      .operands = {"[START]", "[END]"},
      .flags = {{"by", "PERIOD", "Show totals by day, month or year, in place of the resources."},
                {"all-projects", "", "Show the totals of every project that you can see.", 'A'},
                {"project-number", "NUMBER", "Name the project by its number, as for a deleted one."},
                {"csv", "", "Print CSV, for a spreadsheet."}},
      .examples = {"tutti bill --project lab 2026-03", "tutti bill 2026-03-01 2026-03-15 --by day",
                   "tutti bill 2026 --all-projects --csv > bills.csv"},
      .run = RunBill};
}

Command PriceListCommand() {
  return {.summary = "Shows a project's prices, or the default ones.",
          .flags = {DefaultPricesFlag()},
          .run = RunPriceList};
}

Command PriceSetCommand() {
  return {.summary = "Changes some prices from now on. For administrators.",
          .operands = {"ITEM=PRICE..."},
          .flags = {DefaultPricesFlag()},
          .examples = {"tutti price set --defaults core=240 memory=120 ssd=10 traffic=0.0005",
                       "tutti price set --project lab size/minetest/2=500"},
          .run = RunPriceSet};
}

Command PriceUnsetCommand() {
  return {
      .summary = "Takes some prices away from now on, so that the default ones apply. For administrators.",
      .operands = {"ITEM..."},
      .flags = {DefaultPricesFlag()},
      .run = RunPriceUnset};
}

}  // namespace tutti::cli
