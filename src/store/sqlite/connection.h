#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string_view>
#include <variant>

#include "base/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tutti::store {

// One connection to a SQLite file, with its prepared statements. For one thread at a time.
class Connection {
 public:
  // Text is bound as a blob, so that keys sort by their bytes.
  using Argument = std::variant<int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static StatusOr<std::unique_ptr<Connection>> Open(const Path& path);
  Connection(const Connection&) = delete;
  ~Connection();

  // `sql` is one statement, and a literal: its address is the key of the statement cache.
  Status Run(const char* sql, std::initializer_list<Argument> arguments = {},
             const std::function<void(const Row&)>& on_row = {});
  // The first column of the last row, or 0 if there is no row.
  StatusOr<int64_t> Integer(const char* sql, std::initializer_list<Argument> arguments = {});
  // Commits if `body` succeeds, and rolls back otherwise.
  Status InTransaction(const std::function<Status()>& body);

 private:
  explicit Connection(Path path) : path_(std::move(path)) {}
  Status LastError() const;

  const Path path_;
  sqlite3* database_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace tutti::store
