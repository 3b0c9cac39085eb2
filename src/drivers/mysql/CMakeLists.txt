# MariaDB's Connector/C is under the LGPL and also speaks to MySQL, whose own client library is under the GPL.
tutti_pkg(mariadb libmariadb)
tutti_library(drivers_mysql base PkgConfig::mariadb)
