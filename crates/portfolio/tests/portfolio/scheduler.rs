//! Work that never ends starves nobody, and work that lacked memory gets it alone.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use netfold_model::{Budget, Limit};
use netfold_portfolio::{Claim, Interest, Scheduler};

fn spin(budget: &Budget) -> Limit {
    loop {
        if let Err(limit) = budget.check() {
            return limit;
        }
    }
}

#[test]
fn light_work_gets_its_turn_on_one_core_and_ends_the_work_that_it_makes_needless() {
    let (scheduler, budget, interest) = (Scheduler::new(1), Budget::default(), Interest::default());
    let (seated, has_sat) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let endless = scope.spawn(|| {
            let seat = scheduler.seat(&budget, Claim::new(4.0, vec![Interest::of_any([&interest])]));
            seated.send(()).unwrap();
            spin(&seat.budget)
        });
        has_sat.recv().unwrap();
        let seat = scheduler.seat(&budget, Claim::new(1.0, vec![Interest::default()]));
        assert_eq!(
            spin(&seat.budget.clone().with_timeout(std::time::Duration::from_millis(10))),
            Limit::Time
        );
        assert!(interest.close() && !interest.close());
        assert_eq!(endless.join().unwrap(), Limit::Cancelled);
    });
}

#[test]
fn work_that_lacked_memory_runs_again_alone_and_before_the_last_resort() {
    let (scheduler, budget) = (Scheduler::new(3), Budget::default());
    let claim = Claim::new(1.0, vec![Interest::default()]);
    let (all_in, inside, retried) = (Barrier::new(3), AtomicUsize::new(0), AtomicUsize::new(0));
    let hungry = || {
        let mut is_first = true;
        scheduler.hungry(&budget, &claim, |_| {
            if std::mem::take(&mut is_first) {
                all_in.wait();
                return Err(Limit::Memory);
            }
            let company = inside.fetch_add(1, SeqCst);
            std::thread::yield_now();
            retried.fetch_add(1, SeqCst);
            inside.fetch_sub(1, SeqCst);
            Ok(company)
        })
    };
    std::thread::scope(|scope| {
        let both = [scope.spawn(hungry), scope.spawn(hungry)];
        all_in.wait();
        assert_eq!(scheduler.last(&budget, &claim, |_| Ok(retried.load(SeqCst))), Ok(2));
        assert_eq!(both.map(|thread| thread.join().unwrap()), [Ok(0), Ok(0)]);
    });
}
