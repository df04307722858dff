# Writes the files that test_other_programs.py reads: Rscript write.R
library(haven)
day <- as.Date(c("2024-01-03", NA, "1969-12-31", "2024-03-09"))
time <- as.POSIXct(c("2024-01-03 08:30:00", NA, "2024-07-01 23:00:05", "1960-01-01 00:00:00"), "UTC")
survey <- data.frame(
  race = labelled(c(10, 2, NA, 1), c(white = 1, black = 2, other = 10, unused = 11)),
  pain = labelled(c(1, 2, 3, 2), c(none = 1, worst = 3)),
  age = c(31.5, NA, 40, 52), n = c(1L, 2L, NA, 4L), town = c("Año", "b", "", "b"), day, time
)
stata <- survey
stata$income <- labelled(c(10, tagged_na("a"), 30, 40), c(refused = tagged_na("a")))
write_dta(stata, "survey.dta")
survey$income <- labelled_spss(c(10, 99, 30, 40), c(refused = 99), na_values = 99)
survey$sex <- labelled(c("m", "f", "f", "m"), c(male = "m", female = "f"))
write_sav(survey, "survey.sav")

trial <- data.frame(
  arm = factor(c("placebo", "drug", NA, "drug"), c("placebo", "drug", "unused")),
  dose = ordered(c("low", "high", "low", NA), c("low", "high")),
  n = c(1L, NA, 3L, 4L), x = c(0.5, NA, Inf, 2), ok = c(TRUE, NA, FALSE, TRUE),
  town = c("Año", NA, "NA", ""), day, time = structure(time, tzone = "Europe/Paris"),
  wait = as.difftime(c(1, 2, NA, 0.5), units = "days"), id = 1:4, row.names = letters[1:4]
)
saveRDS(trial, "trial.rds")
saveRDS(read_dta("survey.dta"), "tibble.rds", compress = "xz")
cutoff <- 2.5
heavy <- mtcars[mtcars$wt > 5, 1:2]
kept <- cars[c(3, 7), ]
save(trial, cutoff, heavy, kept, file = "trial.RData")

fit <- glm(dist ~ speed, poisson, cars[1:5, ])
twice <- compiler::cmpfun(function(x) 2 * x)
counts <- table(trial$arm, trial$ok)
frame <- model.frame(fit)
save(fit, twice, counts, trial, frame, file = "session.RData", compress = "xz")

extras <- data.frame(arm = C(factor(c("a", "b", "c")), sum))
extras$time <- strptime(c("2024-07-02 01:00:05", NA, "1970-01-01 00:59:00"), "%F %T", "Europe/Paris")
saveRDS(extras, "extras.rds")
