package dev.firesteel.sql.program

/** Prints the steps of a program, for `explain("formatted")`. */
private[program] object Listing {
  private final val MostItems = 8

  def of(step: Step, kinds: Seq[String], fields: Seq[String]): String = {
    val own = step.fields
    def value(number: Any) = s"v$number"
    def args = own("args").asInstanceOf[Seq[Int]].map(value)
    def column = {
      val path = own("path").asInstanceOf[Seq[Int]]
      val item = own("item").asInstanceOf[Option[Int]].fold("")(number => s" at ${value(number)}")
      (fields(path.head) +: path.tail.map(_.toString)).mkString(".") + item
    }
    val text = step.name match {
      case "Filter" => s"keep rows where ${value(own("condition"))}"
      case "Constant" => show(own("literal"))
      case "Repeat" =>
        s"number the ${value(own("count"))} copies of each row${if (own("outer").asInstanceOf[Boolean]) ", or keep it"
          else ""}"
      case "Replay" => s"number the ${own("count")} copies of each vector"
      case "MetBefore" => s"whether ${value(own("condition"))} held for an earlier copy, by ${value(own("number"))}"
      case "Probe" =>
        s"the first and the count of the rows of join ${own("table")} for ${own("keys").asInstanceOf[Seq[Int]].map(value).mkString(", ")}"
      case "Fetch" => s"column ${own("column")} of join ${own("table")} at ${value(own("row"))}"
      case "Column" => s"read ${if (own("part") == "Value") "" else s"${own("part")} of "}$column"
      case "Find" => s"the place of ${value(own("wanted"))} among $column"
      case "Call" =>
        val function = own("function").asInstanceOf[Map[String, Any]]
        val options = function("options").asInstanceOf[Map[String, Any]].collect {
          case (name, option) if name != "periods" => s"$name=${show(option)}"
        }
        (args ++ options).mkString(s"${function("name")}(", ", ", ")")
      case _ =>
        val asked = s"ask Spark for ${own("question").asInstanceOf[Question].description().mkString(", ")}"
        own("rows") match {
          case rows: Map[_, _] if rows.head._1 == "UnusualIn" =>
            s"${value(rows.head._2)}, or where that is unusual, $asked"
          case rows: Map[_, _] => s"$asked where ${value(rows.head._2)}"
          case _ => s"$asked in every row"
        }
    }
    if (step.results.isEmpty) text
    else step.results.map(result => s"${value(result)}: ${kinds(result)}").mkString("", ", ", s" = $text")
  }

  private def show(part: Any): String = part match {
    case Constant.Null => "null"
    case Constant.Parameter(subquery, _) => s"subquery#${subquery.id}"
    case constant: Constant with Product => constant.productElement(0).toString
    case items: Iterable[_] =>
      (items.take(MostItems).map(show) ++ items.slice(MostItems, MostItems + 1).map(_ => "..."))
        .mkString("[", ", ", "]")
    case other => other.toString
  }
}
