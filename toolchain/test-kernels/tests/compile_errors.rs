//! What must not compile. After a change to a message, renew the `.stderr` files with `TRYBUILD=overwrite`.

#[test]
#[ignore = "trybuild compiles every dependency again, which takes a minute"]
fn wrong_launches_and_malformed_kernels_are_compile_errors() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
