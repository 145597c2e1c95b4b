/// The version of the study file and of the result folder. A newer one is refused.
pub const FORMAT: u32 = 1;
