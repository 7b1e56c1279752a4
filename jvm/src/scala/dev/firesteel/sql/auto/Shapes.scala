package dev.firesteel.sql.auto

import scala.collection.mutable
import scala.util.control.NoStackTrace

import dev.firesteel.sql.PackedValue
import dev.firesteel.sql.files.{Delta, Iceberg, SourceFormat}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.execution.datasources.{
  HadoopFsRelation,
  InMemoryFileIndex,
  LogicalRelation,
  TextBasedFileFormat
}
import org.apache.spark.sql.sources.BaseRelation
import org.apache.spark.sql.types.{ArrayType, MapType, StringType}

/** Makes the shapes of an analyzed plan. An operator or a source that is not listed here is an obstacle. */
private[auto] final class Shapes private {
  import Shapes._

  private var nodes = 0
  private val defined = mutable.LinkedHashMap.empty[Long, (CTERelationDef, Shape)]

  /** @param outer the columns of the queries around a correlated subquery */
  private def of(plan: LogicalPlan, outer: Map[ExprId, String]): Shape = {
    nodes += 1
    if (nodes > MostNodes) throw TooLarge
    def like(same: Shape, inputs: Seq[Shape]) = new Shape(plan, same.key, inputs, Nil, definitions, false, same.traits)
    plan match {
      case _: SubqueryAlias | _: View | _: ResolvedHint =>
        val input = of(plan.children.head, outer)
        like(input, Seq(input))
      case scoped: WithCTE =>
        for (definition <- scoped.cteDefs) defined(definition.id) = definition -> of(definition.child, outer)
        val input = of(scoped.plan, outer)
        like(input, Seq(input))
      case reference: CTERelationRef if defined.contains(reference.cteId) => like(defined(reference.cteId)._2, Nil)
      case _ => ofOperator(plan, plan.children.map(of(_, outer)).toList, outer)
    }
  }

  private def definitions = defined.values.map(_._1).toList

  private def ofOperator(plan: LogicalPlan, inputs: Seq[Shape], outer: Map[ExprId, String]): Shape = {
    val columns = plan.children.flatMap(_.output).zipWithIndex.reverse
    val scope = outer ++ columns.map { case (column, place) => column.exprId -> place.toString }
    val nested = mutable.ListBuffer.empty[(SubqueryExpression, Shape)]
    val print = new Fingerprint(
      scope,
      { subquery =>
        nested += subquery -> of(subquery.plan, scope.map { case (id, name) => id -> s"outer $name" })
        nested.last._2.key
      }
    )
    print.add(inputs.map(_.key))
    val ofLeaf = if (inputs.isEmpty) addLeaf(plan, print) else addOperator(plan, print)
    val own = ofLeaf + Traits(print.obstacle, readsTimes = print.readsTimes, hasWork = isWork(plan))
    val isFixed = inputs.isEmpty && ofLeaf.obstacle.nonEmpty || print.readsClock
    val traits = (inputs ++ nested.map(_._2)).map(_.traits).foldRight(own.copy(isFixedByPlanning = isFixed))(_ + _)
    val subqueries = nested.collect { case (subquery, shape) if !subquery.isCorrelated => shape }.toList
    new Shape(plan, print.key(), inputs, subqueries, definitions, print.seesTasks, traits)
  }

  private def addOperator(plan: LogicalPlan, print: Fingerprint): Traits = {
    if (plan.isInstanceOf[GlobalLimit] || plan.isInstanceOf[LocalLimit] || plan.isInstanceOf[Offset])
      print.refuse("it has a limit")
    else if (!Operators.contains(plan.getClass)) {
      print.refuse(s"it uses ${plan.nodeName}")
      print.seesTasks = true
    }
    print.addFields(plan)
    Traits()
  }

  private def addLeaf(leaf: LogicalPlan, print: Fingerprint): Traits = {
    print.add(Seq[Any](leaf.getClass, leaf.schema))
    leaf match {
      case relation: LogicalRelation if isOfFiles(relation.relation) && !leaf.isStreaming =>
        val files = relation.relation.asInstanceOf[HadoopFsRelation]
        val isText = files.fileFormat.isInstanceOf[TextBasedFileFormat]
        print.add(Seq[Any](files.location.rootPaths.map(_.toString), files.dataSchema, files.partitionSchema))
        print.add(Seq[Any](files.options.toList.sorted, files.bucketSpec.toString, files.fileFormat.getClass))
        print.add(SourceFormat.of(files.fileFormat).map(_.detail))
        val readsTimes = isText && Fingerprint.hasTime(files.dataSchema)
        Traits(Source.obstacleIn(files), Vector(new Source.Files(files)), false, isText, readsTimes, sizeOf(files))
      case KnownIceberg(relation, table) =>
        val options = relation.options.asCaseSensitiveMap.entrySet.toArray.map(_.toString).sorted.toList
        print.add(Seq[Any](relation.table.name, table.root.toString, table.choice, options))
        Traits(sources = Vector(new Source.Snapshots(table, relation.options)), bytes = Double.NaN)
      case cache: InMemoryRelation =>
        print.add(System.identityHashCode(cache.cacheBuilder))
        Traits(sources = Vector(new Source.Cache(cache)), bytes = cache.computeStats().sizeInBytes.toDouble)
      case range: Range if !leaf.isStreaming =>
        print.add(Seq[Any](range.start, range.end, range.step, range.numSlices))
        Traits(bytes = range.numElements.toDouble * 8)
      case local: LocalRelation
          if !leaf.isStreaming && local.data.size <= MostLocalRows && PackedValue.isKnown(leaf.schema) =>
        print.addRows(local.data, local.output.map(_.dataType))
        Traits(bytes = local.data.size.toDouble * leaf.schema.defaultSize)
      case _: OneRowRelation => Traits()
      case _ =>
        print.add(leaf.semanticHash())
        val isTable = leaf.isInstanceOf[LogicalRelation]
        Traits(
          Some(s"it reads ${if (isTable) "a table" else leaf.nodeName}, which has no version"),
          isSlowToRead = isTable
        )
    }
  }
}

private[auto] object Shapes {
  private final val MostNodes = 1000
  private final val MostLocalRows = 10000
  private object TooLarge extends RuntimeException with NoStackTrace

  private val Working = Set[Class[_]](
    classOf[Join],
    classOf[Aggregate],
    classOf[Window],
    classOf[Generate],
    classOf[Distinct],
    classOf[Deduplicate],
    classOf[Intersect],
    classOf[Except]
  )

  private val Operators = Working ++ Set[Class[_]](
    classOf[Project],
    classOf[Filter],
    classOf[Expand],
    classOf[Union],
    classOf[Sort],
    classOf[Repartition],
    classOf[RepartitionByExpression],
    classOf[RebalancePartitions]
  )

  /** None if it is so large that following it would slow its planning. */
  def of(plan: LogicalPlan): Option[Shape] =
    try Some(new Shapes().of(plan, Map.empty))
    catch { case TooLarge => None }

  private object KnownIceberg {
    def unapply(relation: DataSourceV2Relation): Option[(DataSourceV2Relation, Iceberg)] =
      Iceberg.of(relation.table).filter(_.obstacle.isEmpty).map(relation -> _)
  }

  /** Delta's own subclass only adds writing. */
  private def isOfFiles(relation: BaseRelation) = relation match {
    case files: HadoopFsRelation => files.getClass == classOf[HadoopFsRelation] || Delta.isTable(files.location)
    case _ => false
  }

  /** Arithmetic and comparisons cost about as much as reading their result would. */
  private def isWork(plan: LogicalPlan) = plan match {
    case _: Project | _: Filter => plan.expressions.exists(_.exists(isCostly))
    case _ => Working(plan.getClass) || !Operators(plan.getClass) && plan.children.nonEmpty && !isLimit(plan)
  }

  private def isLimit(plan: LogicalPlan) = plan.isInstanceOf[GlobalLimit] || plan.isInstanceOf[LocalLimit]

  private def isCostly(expression: Expression) = expression match {
    case _: UserDefinedExpression | _: SubqueryExpression => true
    case _: Alias | _: BinaryComparison | _: IsNull | _: IsNotNull | _: In | _: StringPredicate | _: ExtractValue =>
      false
    case _ =>
      expression.children.map(Fingerprint.typeOf).exists {
        case _: StringType | _: ArrayType | _: MapType => true
        case _ => false
      }
  }

  /** Delta would read its log to answer, and a catalog may only know that a table is very large. */
  private def sizeOf(files: HadoopFsRelation): Double = files.location match {
    case listed: InMemoryFileIndex => listed.sizeInBytes.toDouble
    case _ => Double.NaN
  }
}
