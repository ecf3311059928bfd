-- pg_catalog is searched first when it is not named, and pg_temp last when it is.
set local search_path = {schema}, pg_temp;
set local lock_timeout = {milliseconds};
-- A policy that hid held rows would make false changes; this turns it into an error.
set local row_security = off;
-- Compiling costs more than these plans gain, and hash keys are looked up in key order.
set local jit = off;
set local random_page_cost = 1.1;
set local default_statistics_target = 10;
