//! The measured values, and their table in Markdown.

/// The measurement that every time is compared with.
pub const YARDSTICK: &str = "bare COPY";

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    InName,
}

/// In the order in which they were first taken.
#[derive(Default)]
pub struct Results(Vec<Series>);

/// One value for each run.
struct Series {
    name: String,
    unit: Unit,
    sorted_values: Vec<f64>,
}

impl Results {
    pub fn record(&mut self, name: &str, unit: Unit, value: f64) {
        eprintln!("{name}: {value:.3}");

        if let Some(series) = self.0.iter_mut().find(|series| series.name == name) {
            series.sorted_values.push(value);
            series.sorted_values.sort_by(f64::total_cmp);
            return;
        }

        self.0.push(Series {
            name: name.into(),
            unit,
            sorted_values: vec![value],
        });
    }

    pub fn median(&self, name: &str) -> f64 {
        let series = self.0.iter().find(|series| series.name == name);

        series.expect("it has been measured").median()
    }

    pub fn print(&self) {
        let yardstick = self.median(YARDSTICK);

        println!("| | median | least to most | runs | to {YARDSTICK} |");
        println!("|---|--:|--:|--:|--:|");
        for series in &self.0 {
            series.print(yardstick);
        }
    }
}

impl Series {
    fn median(&self) -> f64 {
        let runs = self.sorted_values.len();

        (self.sorted_values[(runs - 1) / 2] + self.sorted_values[runs / 2]) / 2.0
    }

    fn print(&self, yardstick: f64) {
        let name = &self.name;
        let runs = self.sorted_values.len();
        let least = self.sorted_values[0];
        let most = self.sorted_values[runs - 1];
        let median = self.median();

        let (unit, ratio) = match self.unit {
            Unit::Seconds => (" s", format!("{:.2}", median / yardstick)),
            Unit::InName => ("", String::new()),
        };

        println!("| {name} | {median:.3}{unit} | {least:.3} to {most:.3} | {runs} | {ratio} |");
    }
}
