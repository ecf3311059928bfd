-- Whatever the server, database or role sets by default, text forms are ISO, in UTC, and exact.
set local datestyle = 'ISO, YMD';
set local intervalstyle = 'iso_8601';
set local timezone = 'UTC';
set local extra_float_digits = 3;
set local bytea_output = 'hex';
-- The client parses while the transaction is open.
set local idle_in_transaction_session_timeout = 0;
{more}
