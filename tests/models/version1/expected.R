# R's answers for the models that are saved here. From this folder: Rscript expected.R
library(splines)
case <- function(fit, new) {
  predicted <- suppressWarnings(predict(fit, new, type = "response", se.fit = TRUE))
  list(
    new = as.list(new), names = names(coef(fit)), table = unname(coef(summary(fit))[, 1:2]),
    fit = unname(predicted$fit), se_fit = unname(predicted$se.fit), deviance = deviance(fit),
    summary = capture.output(summary(fit))
  )
}
cases <- list(
  logit = case(
    glm(default ~ balance + student, binomial, ISLR::Default),
    data.frame(balance = c(1500, 2000), student = c("Yes", "No"))
  ),
  lm = case(
    lm(
      Ozone ~ poly(Temp, 2) + bs(Wind, 4) + ns(Day, 2) + scale(Solar.R) + factor(Month) + I(2 * Month),
      airquality, weights = Day, contrasts = list(`factor(Month)` = "contr.sum")
    ),
    data.frame(Temp = c(70, 90), Wind = c(5, 12), Day = c(3, 20), Solar.R = c(100, 250), Month = c(6, 9))
  ),
  functions = case(
    lm(
      mpg ~ poly(wt, hp, degree = 2) + poly(qsec, 2, raw = TRUE)[, 2] + cut(disp, 3) + interaction(vs, am) +
        c(1, 4, 9)[gear - 2] + I(drat - mean(drat)),
      mtcars
    ),
    # R would learn the breaks and the mean again from other rows.
    mtcars[c("wt", "hp", "qsec", "disp", "vs", "am", "gear", "drat")]
  ),
  negbin = case(
    MASS::glm.nb(Days ~ Eth + Sex * Lrn, MASS::quine),
    data.frame(Eth = c("A", "N"), Sex = c("M", "F"), Lrn = c("SL", "AL"))
  ),
  rates = case(
    glm(Claims ~ Age + relevel(District, "2") + offset(log(Holders)), quasipoisson, MASS::Insurance),
    data.frame(Age = c("<25", ">35"), District = factor(c(2, 4)), Holders = c(100, 1000))
  ),
  power = case(glm(mpg ~ wt, quasi(power(1 / 3), "mu^2"), mtcars), data.frame(wt = c(2, 4)))
)
writeLines(jsonlite::toJSON(cases, digits = NA, auto_unbox = TRUE, pretty = TRUE), "expected.json")
