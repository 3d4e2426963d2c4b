//! Prints the best rate of our matrix kernel or of rten's, in operations a second, for the benchmark's limit.
//! Every thread repeats a product of its own, so nothing waits and small operands stay in the cache.

use std::hint::black_box;
use std::time::{Duration, Instant};

use distract_kernels::Dense;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::{AsView, NdTensor};

/// Rows, inputs and outputs.
type Shape = [usize; 3];

const SHAPES: [Shape; 3] = [[192, 256, 192], [384, 384, 384], [480, 768, 1536]];
const TRIAL: Duration = Duration::from_millis(60);
const TRIALS: usize = 5;

fn rate(shape: Shape, mut multiply: impl FnMut()) -> f64 {
    let start = Instant::now();
    let mut products = 0;
    while start.elapsed() < TRIAL {
        multiply();
        products += 1;
    }
    (products * 2 * shape.iter().product::<usize>()) as f64 / start.elapsed().as_secs_f64()
}

fn our_rate(shape @ [rows, inputs, outputs]: Shape) -> f64 {
    let layer = Dense::new(&vec![0.25; inputs * outputs], vec![0.0; outputs]);
    let input = vec![0.5; rows * inputs];
    rate(shape, || drop(black_box(layer.multiply(&input, None, None))))
}

fn rten_rate(shape @ [rows, inputs, outputs]: Shape) -> f64 {
    let gemm = GemmExecutor::<f32>::new();
    let left = NdTensor::full([rows, inputs], 0.5);
    let right = gemm.prepack_b(NdTensor::full([inputs, outputs], 0.25).view());
    let mut output = vec![0.0; rows * outputs];
    rate(shape, || {
        gemm.gemm(&mut output, GemmInputA::Unpacked(left.view()), GemmInputB::Packed(&right), GemmOptions::default())
            .expect("the shapes agree");
    })
}

fn main() {
    let mut best = 0f64;
    for shape in SHAPES.repeat(TRIALS) {
        for kernel in [our_rate, rten_rate] {
            let of_all_threads: f64 = rayon::broadcast(|_| kernel(shape)).into_iter().sum();
            best = best.max(of_all_threads);
        }
    }
    println!("{best}");
}
