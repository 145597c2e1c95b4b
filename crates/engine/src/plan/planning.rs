//! Which lives a plan simulates, on all cores.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use wiretoll_decide::plan::{self, Condition, Month, Verdict};
use wiretoll_files::parallel;
use wiretoll_lab::Lab;
use wiretoll_study::{
    Alternative, LifeCurve, LifePoint, Plan, PlanAnswer, Product, Spec, Variant, WhatIf,
};

use super::course::{Runner, Trouble};
use super::month::month;
use crate::error::Error;

/// About so many lives follow the options' own.
const USUAL_FOLLOW_UPS: usize = 20;

/// A life has been simulated.
pub struct Step<'a> {
    pub option: &'a str,
    pub done: usize,
    /// An estimate, until the options are ranked.
    pub total: usize,
}

pub struct Planning<'a> {
    pub plan: &'a Plan,
    /// wiretoll's own executable.
    pub program: &'a Path,
    pub stop: &'a AtomicBool,
}

/// One option in one product.
struct Question {
    option: Alternative,
    product: Product,
}

struct Tally<'a> {
    done: usize,
    total: usize,
    progress: &'a mut dyn FnMut(Step),
}

impl Planning<'_> {
    /// `None` if it was interrupted.
    pub fn answer(&self, mut progress: impl FnMut(Step)) -> Result<Option<PlanAnswer>, Error> {
        let total = self.plan.options.len() + USUAL_FOLLOW_UPS;
        match self.work(&mut Tally { done: 0, total, progress: &mut progress }) {
            Ok(answer) => Ok(Some(answer)),
            Err(Trouble::Interrupted) => Ok(None),
            Err(Trouble::Fatal(error)) => Err(error),
            Err(Trouble::Failed(why)) => Err(Error::Input(why)),
        }
    }

    fn work(&self, tally: &mut Tally) -> Result<PlanAnswer, Trouble> {
        let questions = self.plan.options.iter().map(|option| self.question(option)).collect();
        let mut verdicts = self.verdicts(questions, tally)?;
        plan::rank(&mut verdicts);
        let mut answer = plan::answer(self.plan, &verdicts);

        let curves: Vec<_> =
            plan::curves(&answer).iter().filter_map(|it| named(self.plan, &it.name)).collect();
        let main = self.plan.product.main_traffic();
        let intervals_s = plan::intervals_s(main.every_s);
        let favourite = answer.favourite().and_then(|option| named(self.plan, &option.name));
        let (conditions, mut questions): (Vec<_>, Vec<_>) =
            favourite.map(|option| self.what_if(option)).unwrap_or_default().into_iter().unzip();
        for option in &curves {
            questions.extend(intervals_s.iter().map(|every_s| self.at_interval(option, *every_s)));
        }
        tally.total = tally.done + questions.len();
        let mut results = self.verdicts(questions, tally)?.into_iter().map(|it| it.option);

        for (Condition { title, flags }, result) in conditions.into_iter().zip(&mut results) {
            let (life, ruled_out) = (result.life, result.ruled_out);
            answer.what_if.push(WhatIf { condition: title, settings: flags, life, ruled_out });
        }
        for option in curves {
            let own = answer.option(&option.name).map(|it| it.life).unwrap_or_default();
            let mut points = vec![LifePoint { every_s: main.every_s, life: own }];
            for (&every_s, result) in intervals_s.iter().zip(&mut results) {
                points.push(LifePoint { every_s, life: result.life });
            }
            points.sort_by(|a, b| a.every_s.total_cmp(&b.every_s));
            let (option, traffic) = (option.name.clone(), main.name.clone());
            answer.by_interval.push(LifeCurve { option, traffic, points });
        }
        Ok(answer)
    }

    fn question(&self, option: &Alternative) -> Question {
        Question { option: option.clone(), product: self.plan.product.clone() }
    }

    fn at_interval(&self, option: &Alternative, every_s: f64) -> Question {
        let mut question = self.question(option);
        question.product.traffic[self.plan.product.main_index()].every_s = every_s;
        question
    }

    /// A condition that this option cannot be given is left out.
    fn what_if(&self, option: &Alternative) -> Vec<(Condition, Question)> {
        let under = |condition: Condition| {
            let changed = self.plan.changed(option, &condition.flags)?;
            Some((condition, self.question(&changed)))
        };
        plan::conditions(option).into_iter().filter_map(under).collect()
    }

    fn verdicts(
        &self,
        questions: Vec<Question>,
        tally: &mut Tally,
    ) -> Result<Vec<Verdict>, Trouble> {
        let mut verdicts = Vec::new();
        let work = |question: Question| self.verdict(&question);
        parallel::in_order(questions, parallel::threads(None), work, |verdict| {
            let verdict = verdict?;
            tally.done += 1;
            let Tally { done, total, .. } = *tally;
            (tally.progress)(Step { option: &verdict.option.name, done, total });
            verdicts.push(verdict);
            Ok(())
        })?;
        Ok(verdicts)
    }

    /// With the best of the option's keep-alives.
    fn verdict(&self, question: &Question) -> Result<Verdict, Trouble> {
        let Question { option, product } = question;
        let mut lab = Lab::new(self.program.into());
        let mut verdicts = Vec::new();
        for asked in option.candidates(product.main_traffic().every_s) {
            let (spec, month) = match resolve(&mut lab, option, &asked) {
                Ok(spec) => {
                    let month = self.month(&mut lab, question, &spec)?;
                    (spec, month)
                }
                Err(why) => (asked, Err(why)),
            };
            verdicts.push(Verdict::of(option, product, &spec, &month));
        }
        Verdict::best_of(verdicts).ok_or(Trouble::Failed(format!("{} has no spec", option.name)))
    }

    /// The inner error says why this option cannot run.
    fn month(
        &self,
        lab: &mut Lab,
        question: &Question,
        spec: &Spec,
    ) -> Result<Result<Month, String>, Trouble> {
        let scratch = crate::scratch::folder().map_err(Trouble::Fatal)?;
        let capture = scratch.path().join("life.pcapng");
        let profile = &question.option.profile;
        let mut runner = Runner { lab, spec, profile, capture: &capture, stop: self.stop };
        match month(&mut runner, &question.product) {
            Ok(month) => Ok(Ok(month)),
            Err(Trouble::Failed(why)) => Ok(Err(why)),
            Err(trouble) => Err(trouble),
        }
    }
}

fn named<'a>(plan: &'a Plan, name: &str) -> Option<&'a Alternative> {
    plan.options.iter().find(|option| option.name == name)
}

/// With its stack chosen. The lab is asked about two requests, since it never runs the whole month.
fn resolve(lab: &mut Lab, option: &Alternative, asked: &Spec) -> Result<Spec, String> {
    let mut short = asked.clone();
    if let Some(transfer) = short.work.transfer_mut() {
        transfer.requests = 2;
    }
    let variant = Variant { spec: short, ..option.variant.clone() };
    let resolved = lab.resolve(&[variant], None).remove(0)?;
    Ok(Spec { work: asked.work.clone(), ..resolved })
}
