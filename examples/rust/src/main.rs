use std::ffi::{c_char, c_void, CStr};

const N: usize = 256;

/// 64 bytes is the largest that `RING_MLKEM_ALIGN` is on any CPU.
#[repr(C, align(64))]
struct Poly([i16; N]);

extern "C" {
    fn ring_mlkem_poly_mul(r: *mut Poly, a: *const Poly, b: *const Poly, work: *mut c_void);
    fn ring_mlkem_target() -> *const c_char;
}

fn multiply(a: &Poly, b: &Poly) -> Poly {
    let (mut product, mut work) = (Poly([0; N]), Poly([0; N]));
    // SAFETY: all four are distinct, aligned, and of the sizes that ring_mlkem.h states.
    unsafe { ring_mlkem_poly_mul(&mut product, a, b, (&mut work as *mut Poly).cast()) };
    product
}

fn main() {
    let (mut x, mut top) = (Poly([0; N]), Poly([0; N]));
    (x.0[1], top.0[N - 1]) = (1, 1);
    // SAFETY: the function returns a string literal.
    let target = unsafe { CStr::from_ptr(ring_mlkem_target()) };
    println!("{}: {}", target.to_string_lossy(), multiply(&x, &top).0[0]);
}
