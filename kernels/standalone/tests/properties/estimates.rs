//! Tiles estimate square roots and the C library's functions, and must give the very bits.

use fastrand::Rng;
use firesteel_cpu::{Backend, Executable};
use firesteel_ir::{Builder, Element, Machine, MathFunction, Reg, Unary};

const ROWS: usize = 1 << 17;
const EDGES: [f64; 12] = [
    0.0,
    1.0,
    0.5,
    std::f64::consts::PI,
    std::f64::consts::FRAC_PI_2,
    5e-324,
    1e-160,
    709.9,
    745.0,
    1e300,
    f64::INFINITY,
    f64::NAN,
];

macro_rules! functions {
    ($($name:literal |$x:ident, $y:pat_param| $value:expr;)*) => {
        static FUNCTIONS: &[MathFunction] = &[$({
            extern "C" fn evaluate($x: f64, $y: f64) -> f64 {
                $value
            }
            MathFunction { name: $name, library: "platform", evaluate }
        }),*];
    };
}

functions! {
    "sin" |x, _| x.sin();
    "cos" |x, _| x.cos();
    "asin" |x, _| x.asin();
    "acos" |x, _| x.acos();
    "atan" |x, _| x.atan();
    "atan2" |y, x| y.atan2(x);
    "exp" |x, _| x.exp();
    "log" |x, _| x.ln();
}

/// Of every size, and near the places where a function is zero or steep.
fn argument(rng: &mut Rng) -> f64 {
    let spread = (rng.f64() - 0.5) * 2f64.powi(rng.i32(-30..17));
    let value = match rng.u32(0..8) {
        0 => rng.choice(EDGES).unwrap(),
        1 => rng.choice(EDGES).unwrap() + spread,
        2 => f64::from(rng.u32(..9000)) * std::f64::consts::FRAC_PI_2 + spread / 1e6,
        3..6 => rng.f64(),
        _ => spread,
    };
    if rng.bool() { value } else { -value }
}

#[test]
fn estimates_give_the_bits_of_the_c_library() {
    let mut rng = Rng::with_seed(1);
    let columns = [(); 2].map(|()| (0..ROWS).map(|_| argument(&mut rng)).collect::<Vec<_>>());
    for function in FUNCTIONS {
        check(function.name, &columns, |b, x, y| b.math(function, x, y), |x, y| (function.evaluate)(x, y));
    }
}

#[test]
fn square_roots_are_rounded_correctly() {
    let mut rng = Rng::with_seed(1);
    // One number in a block that cannot be estimated sends all of it to the divider, so these are rare.
    let mut square = || match (rng.u32(..1000), (1.0 + rng.f64()) * 2f64.powi(rng.i32(-60..60))) {
        (0, _) => rng.choice(EDGES).unwrap(),
        (1, root) => root.powi(5),
        // The square of a midpoint between two doubles is the hardest to round.
        (2..50, root) => root.mul_add(root, root * (root.next_up() - root)),
        (50..100, root) => root * root,
        (_, root) => root,
    };
    let columns = [(0..ROWS).map(|_| square()).collect(), vec![0.0; ROWS]];
    check("sqrt", &columns, |b, x, _| b.unary(Unary::Sqrt, x), |x, _| x.sqrt());
}

fn check(
    name: &str,
    columns: &[Vec<f64>; 2],
    build: impl Fn(&Builder, Reg, Reg) -> Reg,
    exact: impl Fn(f64, f64) -> f64,
) {
    let b = Builder::default();
    let [x, y] = [(); 2].map(|()| b.read(b.at(Element::F64, b.param(), b.row())));
    b.append(b.output(Element::F64), build(&b, x, y));
    let program = b.finish().unwrap();
    for backend in Backend::all().into_iter().filter(|backend| matches!(backend, Backend::Tiles(_))) {
        let (mut machine, params) = (Machine::default(), columns.each_ref().map(|column| column.as_ptr() as u64));
        // SAFETY: each parameter is a column of this many rows.
        unsafe { Executable::new(program.clone(), backend).run(&params, 0..ROWS, 0, &mut machine) }.unwrap();
        let results = machine.outputs[0].take().0.into_iter().flat_map(|pair| [pair as u64, (pair >> 64) as u64]);
        for (found, (x, y)) in results.zip(columns[0].iter().zip(&columns[1])) {
            assert_eq!(found, exact(*x, *y).to_bits(), "{name}({x:e}, {y:e}) on {backend:?}");
        }
    }
}
