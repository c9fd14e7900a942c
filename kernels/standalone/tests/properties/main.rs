mod backends;
mod estimates;
mod shapes;
