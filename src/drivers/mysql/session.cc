#include "drivers/mysql/session.h"

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "base/address.h"
#include "base/strings.h"

namespace tutti::mysql {
namespace {

constexpr unsigned kTimeoutSeconds = 5;

// After these the statement may or may not have taken effect.
bool LeavesDoubt(unsigned error) {
  return (error >= CR_MIN_ERROR && error <= CR_MAX_ERROR) ||
         (error >= CER_MIN_ERROR && error <= CER_MAX_ERROR) || error == ER_CONNECTION_KILLED ||
         error == ER_QUERY_INTERRUPTED || error == ER_SERVER_SHUTDOWN;
}

}  // namespace

StatusOr<Address> Address::Parse(const std::string& text) {
  if (text.starts_with('/')) return Address{.socket = text};
  const StatusOr<Endpoint> parsed = Endpoint::Parse(text);
  if (!parsed.ok())
    return InvalidArgument("{} is neither the absolute path of a socket nor IP:PORT", Quote(text));
  const StatusOr<IpAddress> ip = IpAddress::Parse(parsed->host);
  if (!ip.ok() || !ip->IsLoopback()) {
    return InvalidArgument(
        "{} is not a loopback address, and the password would travel in the clear; use the "
        "server's socket, 127.0.0.1, or a tunnel",
        Quote(parsed->host));
  }
  return Address{.host = parsed->host, .port = parsed->port};
}

void Session::Closer::operator()(st_mysql* connection) const { mysql_close(connection); }

StatusOr<Session> Session::LogIn(const Address& address, const std::string& user,
                                 const std::string& password) {
  Session session;
  session.connection_.reset(mysql_init(nullptr));
  MYSQL* const connection = session.connection_.get();
  if (connection == nullptr) return Unavailable("there is no memory for a connection to the database");
  for (const mysql_option timeout :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT})
    mysql_options(connection, timeout, &kTimeoutSeconds);
  const unsigned off = 0;
  mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &off);  // Or the server could ask for this host's files.

  const bool local = !address.socket.empty();
  if (mysql_real_connect(connection, local ? "localhost" : address.host.c_str(), user.c_str(),
                         password.c_str(), nullptr, address.port, local ? address.socket.c_str() : nullptr,
                         0) != nullptr) {
    return session;
  }
  const unsigned error = mysql_errno(connection);
  const std::string reason = Printable(mysql_error(connection));
  if (error == ER_ACCESS_DENIED_ERROR || error == ER_ACCESS_DENIED_NO_PASSWORD_ERROR)
    return Unauthenticated("{}", reason);
  return Unavailable("the database cannot be used: {}", reason);
}

Status Session::SetOwnPassword(const std::string& password) {
  // Neither statement takes a parameter in every version, so the text must be harmless by itself.
  if (!HexDecode(password)) return Internal("a database password is not hexadecimal");
  MYSQL* const connection = connection_.get();
  // These need no privilege, unlike MariaDB's ALTER USER.
  const std::string statement = mariadb_connection(connection) != 0
                                    ? fmt::format("SET PASSWORD = PASSWORD('{}')", password)
                                    : fmt::format("SET PASSWORD = '{}'", password);
  if (mysql_real_query(connection, statement.data(), statement.size()) == 0) return OkStatus();
  const unsigned error = mysql_errno(connection);
  // The text of a syntax error quotes the statement.
  const std::string reason =
      error == ER_PARSE_ERROR ? "its version is too old" : Printable(mysql_error(connection));
  if (LeavesDoubt(error))
    return Unavailable("the database did not answer the change of password: {}", reason);
  return FailedPrecondition("the database refused the new password: {}", reason);
}

}  // namespace tutti::mysql
