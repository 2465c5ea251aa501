//! Means of independent runs, and their confidence intervals.

use std::f64::consts::FRAC_PI_2;

/// Beyond this many degrees of freedom, Student's quantile changes by less than 0.02 %.
const MAX_FREEDOM: u64 = 20_000;

/// A measure over several runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean over the runs.
    pub mean: f64,
    /// The ends of the confidence interval. One run gives none.
    pub interval: Option<(f64, f64)>,
}

/// Mean and spread, by the updates of Welford and of Chan, Golub and LeVeque.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub count: u64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        Self { count: 1, mean: value, squares: 0.0 }
    }

    pub fn add(&mut self, value: f64) {
        self.merge(&Self::of(value));
    }

    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            let (gap, share) =
                (other.mean - self.mean, other.count as f64 / (self.count + other.count) as f64);
            self.squares += other.squares + gap * gap * share * self.count as f64;
            self.mean += gap * share;
            self.count += other.count;
        }
    }
}

/// An amount in a unit of time, over runs of different lengths: the sum of the amounts over the sum of the
/// times. A mean of each run's own quotient would give short runs too much weight.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ratio {
    amounts: Moments,
    times: Moments,
    products: f64,
}

impl Ratio {
    pub fn add(&mut self, amount: f64, time: f64) {
        self.merge(&Self { amounts: Moments::of(amount), times: Moments::of(time), products: 0.0 });
    }

    pub fn merge(&mut self, other: &Self) {
        let (before, earlier) = (self.amounts.count as f64, self.times.mean);
        let gap = other.amounts.mean - self.amounts.mean;
        self.amounts.merge(&other.amounts);
        self.times.merge(&other.times);
        self.products += other.products + gap * (self.times.mean - earlier) * before;
    }

    /// The quotient, with the spread that the delta method gives it. `None` if no time has passed.
    pub fn moments(&self) -> Option<Moments> {
        let (Self { amounts, times, products }, mean) = (self, self.amounts.mean / self.times.mean);
        let spread = amounts.squares + mean * mean * times.squares;
        // Where amount and time are proportional, all that is left of the difference is rounding.
        let squares =
            Some(spread - 2.0 * mean * products).filter(|&left| left > 1e-13 * spread).unwrap_or(0.0);
        (times.mean > 0.0).then_some(Moments {
            count: times.count,
            mean,
            squares: squares / times.mean / times.mean,
        })
    }
}

/// Makes intervals at one level of confidence.
pub(crate) struct Confidence {
    level: f64,
    /// The last degrees of freedom, with their quantile.
    known: (u64, f64),
}

impl Confidence {
    pub fn new(level: f64) -> Self {
        Self { level, known: (0, 0.0) }
    }

    fn quantile(&mut self, freedom: u64) -> f64 {
        let freedom = freedom.min(MAX_FREEDOM);
        if self.known.0 != freedom {
            self.known = (freedom, student_quantile(self.level, freedom));
        }
        self.known.1
    }

    /// Student's interval for a measure that lies between 0 and `most`.
    pub fn mean(&mut self, moments: &Moments, most: f64) -> Estimate {
        let (Moments { count, squares, .. }, mean) = (*moments, moments.mean.min(most));
        let interval = (count > 1).then(|| {
            let half = self.quantile(count - 1) * (squares / (count - 1) as f64 / count as f64).sqrt();
            ((mean - half).max(0.0), (mean + half).min(most))
        });
        Estimate { mean, interval }
    }

    /// Wilson's interval for the share of runs in which something happened.
    pub fn share(&mut self, hits: u64, runs: u64) -> Estimate {
        let (mean, runs) = (hits as f64 / runs.max(1) as f64, runs as f64);
        let interval = (runs > 1.0).then(|| {
            let pull = self.quantile(MAX_FREEDOM).powi(2) / runs;
            let half = (pull * mean * (1.0 - mean) + pull * pull / 4.0).sqrt();
            let end = |half: f64| ((mean + pull / 2.0 + half) / (1.0 + pull)).clamp(0.0, 1.0);
            (end(-half).min(mean), end(half).max(mean))
        });
        Estimate { mean, interval }
    }
}

/// The `t` with `P(|T| <= t) = level`, by bisection on the angle of the distribution's finite series.
fn student_quantile(level: f64, freedom: u64) -> f64 {
    let within = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let (mut term, mut sum) = (if freedom % 2 == 1 { cos } else { 1.0 }, 0.0);
        for power in (freedom % 2..freedom - 1).step_by(2) {
            sum += term;
            term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        }
        if freedom % 2 == 1 { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
    };
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        *(if within(middle) < level { &mut low } else { &mut high }) = middle;
    }
    (freedom as f64).sqrt() * low.tan()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (level, freedom, expected) in [
            (0.95, 1, 12.706),
            (0.95, 2, 4.303),
            (0.95, 9, 2.262),
            (0.99, 30, 2.750),
            (0.95, MAX_FREEDOM, 1.960),
        ] {
            assert!((student_quantile(level, freedom) - expected).abs() < 6e-4, "{level} {freedom}");
        }
    }

    #[test]
    fn a_share_of_nothing_still_has_an_interval() {
        let (low, high) = Confidence::new(0.95).share(0, 100).interval.unwrap();
        assert!(low == 0.0 && (high - 0.037).abs() < 1e-3, "{low} {high}");
    }
}
