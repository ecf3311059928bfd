-- Every row will be fetched.
set local cursor_tuple_fraction = 1;
set local lock_timeout = {milliseconds};
-- Rows that a policy hid would be taken for deleted; this turns it into an error.
set local row_security = off;
