-- Deleting the day first makes a rerun safe.
delete from orders where day = :dt;
insert into orders select :dt, * from staged_orders;
