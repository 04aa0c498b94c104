create table if not exists customers (id integer primary key, country text, currency text, segment text);
create table if not exists products (id integer primary key, name text, category text, price real);
create table if not exists rates (currency text primary key, eur real not null);
create table if not exists stock (product_id integer primary key, on_hand integer not null);
create table if not exists staged_orders (
    order_id integer, customer_id integer, product_id integer, quantity integer, amount real, currency text
);
create table if not exists orders (
    day text, order_id integer, customer_id integer, product_id integer, quantity integer, amount real,
    currency text, primary key (day, order_id)
);
create table if not exists sales (day text, product_id integer, units integer, eur real, primary key (day, product_id));
create table if not exists customer_value (customer_id integer primary key, orders integer, eur real);
create table if not exists clicks (hour text, page text, views integer, primary key (hour, page));
