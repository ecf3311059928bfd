-- For a user's query inside a transaction of the vault's. It finds the user's own functions, and none of the vault's tables.
set local search_path to default;
set local transaction_read_only = on;
-- Every row will be fetched.
set local cursor_tuple_fraction = 1
