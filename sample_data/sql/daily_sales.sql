delete from sales where day = :dt;
insert into sales
select day, product_id, sum(quantity), round(sum(amount * rates.eur), 2)
from orders join rates using (currency)
where day = :dt
group by day, product_id;
